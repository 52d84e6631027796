"""S3 on loopback, for the tests and for the benchmark that `python -m bench.s3` runs."""
