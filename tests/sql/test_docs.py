"""The manual's examples run, its links lead somewhere, and its tables list what exists."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import connect, rows

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(sql|python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, request, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "sql":
            with connect(tmp_path / "shop") as con:
                con.execute(code).fetchall()
            continue
        if "s3://my-bucket" in code:
            code = code.replace("s3://my-bucket", request.getfixturevalue("s3").url)
            variables |= os.environ | {"PATH": variables["PATH"]}
        (tmp_path / "example").write_text(code)
        command = [sys.executable, "example"] if language == "python" else ["bash", "-e", "example"]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], f"{path}#{anchor}"


def test_the_query_settings_and_their_defaults_are_as_listed(con):
    section = (ROOT / "docs/settings.md").read_text().split("## ")[1]
    listed = dict(re.findall(r"^\| `(\w+)` \| (\w+) \|", section, re.MULTILINE))
    assert len(listed) == 16
    assert listed == dict(rows(con, "SELECT name, value FROM duckdb_settings() WHERE name IN ?", [list(listed)]))


def test_the_listed_functions_exist(con):
    section = (ROOT / "docs/moving-in.md").read_text().split("## Functions")[1]
    listed = set(re.findall(r"`(\w+)`", section)) - {"Micro", "Nano"}
    assert len(listed) > 60
    assert listed <= {name for (name,) in rows(con, "SELECT function_name FROM duckdb_functions()")}
