"""The fixture that runs `lamella load` in this process. conftest.py imports it."""

import pytest

from lamella.cli import arguments
from lamella.loading import sources
from lamella.loading.loader import load_files
from lamella.loading.options import LoadOptions


@pytest.fixture(params=["whole", "sampled"])
def load(request, con, tmp_path, monkeypatch):
    """Saves each content as a file, `in1` and so on, and loads them all into `t`.

    Each test runs again with a sample so small that its files take the way of large ones.
    """
    monkeypatch.chdir(tmp_path)
    if request.param == "sampled":
        monkeypatch.setattr(sources, "SAMPLE_BYTES", 24)

    def run(*contents, flags="", table="t", files=()):
        files = list(files)
        for i, content in enumerate(contents, 1):
            (tmp_path / f"in{i}").write_bytes(content.encode() if isinstance(content, str) else content)
            files.append(f"in{i}")
        chosen = vars(arguments.parse(["load", "DB", table, *map(str, files), *flags.split()])[1])
        del chosen["database"]
        return load_files(con, chosen.pop("table"), chosen.pop("files"), LoadOptions(**chosen))

    return run
