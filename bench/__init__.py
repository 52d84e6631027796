"""The benchmarks that go through SQL. `python -m bench --help` lists them; docs/performance.md has results."""
