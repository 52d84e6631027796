"""Keeps each engine's copy of the data between runs, and runs each engine in a process of its own."""

import contextlib
import fcntl
import json
import multiprocessing
import os
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Self

from bench.engines import ENGINES, Answer, Engine
from bench.workload import Workload

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lamella-bench"

_engine: Engine  # In an engine's process, that engine.


def is_ours(name: str) -> bool:
    return name.startswith("lamella")


def _start(engine: type[Engine], folder: Path) -> None:
    global _engine
    _engine = engine(folder)


def _run(query: str) -> Answer:
    return _engine.run(query)


def _load(source: Path) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    _engine.load(source)
    spent = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    return spent | {"bytes": _engine.stored_bytes()}


class Process:
    """An engine in another process."""

    def __init__(self, engine: type[Engine], folder: Path) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._pool.submit(_start, engine, folder).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def run(self, query: str) -> Answer:
        return self._pool.submit(_run, query).result()

    def load(self, source: Path) -> dict[str, float]:
        return self._pool.submit(_load, source).result()


class Copies:
    """The copies for one size and seed."""

    def __init__(
        self, cache: Path, output: Path, workload: Workload, engines: dict[str, type[Engine]] = ENGINES
    ) -> None:
        self.workload, self.engines = workload, engines
        name = f"{workload.prefix}-{workload.rows}-seed-{workload.seed}"
        self._shared, self._own = (root.resolve() / name for root in (cache, output))
        self.source = self._shared / "source"

    def folder(self, name: str) -> Path:
        """Lamella's copy depends on this checkout's code. The peers' serve every checkout."""
        return (self._own if is_ours(name) else self._shared) / name

    def ensure(self, name: str, reload: bool) -> dict[str, float]:
        """Loads the engine's copy if need be. Returns the seconds that it took, and its bytes."""
        folder, source = self.folder(name), self.source
        record = folder.with_suffix(".json")
        if reload or not record.exists():
            print(f"Loading {self.workload.rows:,} rows into {name}", file=sys.stderr)
            with _alone(source):
                self.workload.write(source)
            with _alone(folder):
                record.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                with Process(self.engines[name], folder) as process:
                    record.write_text(json.dumps(process.load(source)))
        return dict(json.loads(record.read_text()))

    def cache_files(self, name: str) -> None:
        """Reads the engine's files, so that the system's cache holds them."""
        buffer = bytearray(1 << 20)
        for path in self.folder(name).rglob("*"):
            # An engine may remove a replaced file meanwhile.
            with contextlib.suppress(FileNotFoundError, IsADirectoryError), path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[Process]:
        with _alone(self.folder(name)), Process(self.engines[name], self.folder(name)) as process:
            yield process


@contextlib.contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Waits until no other run uses the folder: the peers admit one process at a time."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
