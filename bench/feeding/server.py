"""Runs `lamella serve` on loopback, for benchmarks and tests."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[str]


@contextlib.contextmanager
def run_server(database: str | Path, *flags: str | Path, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """It takes any free port, unless `flags` name one."""
    command = [sys.executable, "-m", "lamella", "serve", database, "--listen", "127.0.0.1:0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        assert process.stderr
        try:
            if not (found := re.search(r"https?://\S+$", greeting := process.stderr.readline())):
                raise RuntimeError(greeting + process.stderr.read())
            yield Server(found[0], process)
        finally:
            process.terminate()
            sys.stderr.write(process.stderr.read())
