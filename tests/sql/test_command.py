"""The `lamella` command: scripts, the shell, the demo and the pictures."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser

import pexpect
import pytest
from wcwidth import wcswidth

from lamella import output
from lamella.explain import report
from support import connect, run_lamella

pytestmark = pytest.mark.disk_only
ODD_ROW = """SELECT 1 AS n, 'a,"b"' || chr(27) || '[2J' AS s, NULL AS nothing, [1.5] AS l"""
HOSTILE = "<img src=x onerror=alert(1)><script>document.body.remove()</script>"


def test_formats(database):
    def printed(result_format):
        done = run_lamella(database, "--format", result_format, "-c", ODD_ROW)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    record = {"n": 1, "s": 'a,"b"\x1b[2J', "nothing": None, "l": [1.5]}
    assert json.loads(printed("json")) == [record]
    assert json.loads(printed("jsonl")) == record
    assert printed("csv") == 'n,s,nothing,l\n1,"a,""b""\x1b[2J",,[1.5]\n'
    assert printed("vertical").splitlines()[1:4] == ["      n │ 1", r'      s │ a,"b"\x1b[2J', "nothing │ NULL"]
    assert printed("table").splitlines()[2] == r'1 │ a,"b"\x1b[2J │    NULL │ [1.5]'


def test_a_script_stops_at_its_first_error_without_a_traceback(database, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("CREATE TABLE t (a INT);\nINSERT INTO t VALUES (';');\nDROP TABLE t;")
    done = run_lamella(database, "-f", script)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Conversion Error")
    assert done.stderr.endswith("script.sql, line 2\n")
    assert run_lamella(database, "--format", "csv", stdin=b"SHOW TABLES").stdout == "name\nt\n"
    missing = run_lamella(tmp_path / "absent", "--read-only", "-c", "SELECT 1")
    assert (missing.returncode, "Traceback" in missing.stderr) == (1, False)
    assert "no Lamella database" in missing.stderr


def test_results_stream(database):
    command = [sys.executable, "-m", "lamella", database, "--format", "csv", "-c", "FROM range(1000000000000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"range\n", b"0\n"]
        process.stdout.close()
        assert process.stderr.read() == b""


def test_notices_reach_standard_error(database):
    done = run_lamella(database, "-c", "CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a SAMPLE BY a")
    assert (done.returncode, done.stdout, "SAMPLE BY" in done.stderr) == (0, "", True)


def test_the_shell(database, tmp_path):
    def hear_interrupts():
        """A test run in the background has inherited a deaf ear."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def start():
        variables = os.environ | {"XDG_STATE_HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        started = pexpect.spawn(
            sys.executable,
            ["-m", "lamella", database],
            env=variables,
            encoding="utf-8",
            timeout=60,
            preexec_fn=hear_interrupts,
        )
        started.expect("lamella>")
        return started

    shell = start()
    shell.send("CREATE TABLE visits AS\rSELECT range AS visitor FROM range(20000);\r")
    shell.expect("20,000 rows in")
    shell.expect("lamella>")
    shell.send("SELECT visitor + 1 FROM visits WHERE visito\t")
    shell.expect("r")
    shell.send(" = 41;\r")
    shell.expect(r"42\s+1 row in [\d.]+ m?s; read 1 of 3 granules")
    shell.expect("lamella>")
    shell.send("SELECT count(*) FROM range(1000000000000);\r")
    shell.expect("%")
    shell.sendintr()
    shell.expect("Cancelled")
    shell.expect("lamella>")
    shell.send("SELECT repeat('long ', 99);\r")
    shell.expect("…")
    shell.expect("lamella>")
    shell.send("SELECT 'down' || 'wards' AS a\\G\r")
    shell.expect("a │ downwards")
    shell.expect("lamella>")
    shell.send("SHOW CREATE TABLE visits;\r")
    shell.expect("visitor BIGINT")
    shell.expect("lamella>")
    shell.sendeof()
    shell.expect(pexpect.EOF)

    shell = start()
    shell.send("\x12CREATE TABLE visits;")
    shell.expect("SHOW")
    shell.close(force=True)


def test_the_demo_says_what_each_query_read():
    done = run_lamella("demo", "--rows", 200000)
    reads = re.findall(r"ms; read (\d+) of (\d+) granules, .+ of .+B", done.stdout)
    assert [int(read) <= 2 for read, _ in reads[:3]] == [True] * 3, done.stderr
    assert len(reads) == 5


@pytest.fixture
def events(database):
    with connect(database) as con:
        con.execute(f"""
            CREATE TABLE "{HOSTILE}" ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 256 AS
            SELECT i AS id, hash(i) % 1000000 AS "user id", hash(i, 1) % 100 AS score, md5(i::VARCHAR) AS note
            FROM range(25600) r(i)""")
    return database


def test_explain_draws_the_funnel_and_the_map(events):
    drawn = run_lamella("explain", events, f'SELECT note FROM "{HOSTILE}" WHERE id < 512 AND score < 50').stdout
    assert re.search(r"PrimaryKey .* 1 tablet, 1 part, 2 granules  \(removed 98 granules\)", drawn)
    assert re.search(r"Step 1 .* 2\d\d rows  \(removed 2\d\d rows\)\n +\(score < 50\)", drawn)
    assert "  ██" + "·" * 78 in drawn
    assert "would help" not in drawn


def test_the_funnel_adds_up_when_the_scan_has_reordered_its_steps():
    counts = [(100, 60), (970, 20), (10, 10)]
    steps = [
        {"step": n, "condition": "", "columns": [], "rows_in": rows_in, "rows_out": rows_out}
        for n, (rows_in, rows_out) in enumerate(counts)
    ]
    assert [stage.left for stage in report._step_stages(steps, 1000)] == ["960 rows", "10 rows", "10 rows"]


def test_the_statement_that_explain_suggests_does_help(events):
    def explain():
        return run_lamella("explain", events, f'''SELECT id FROM "{HOSTILE}" WHERE "user id" = 500000''').stdout

    before = explain()
    assert "read 100 of 100 granules" in before
    statement, cost = before.split("This would help:\n")[1].split("\n", 1)
    assert cost.startswith("It adds about")
    assert run_lamella(events, "-c", statement).returncode == 0
    assert re.search(r"read [012] of", after := explain())
    assert "would help" not in after


def test_a_table_fits_the_terminal_and_says_what_it_cut():
    names, row = ["id", "body", "note"], ["7", "\u65e5\u672c" * 40, "short"]
    lines = list(output.table(names, [row], width=40))
    assert max(map(wcswidth, lines[:3])) <= 40
    assert re.fullmatch(r" 7 │ [\u65e5\u672c]+… +│ short", lines[2])
    assert "vertical" in lines[3]
    assert row[1] in list(output.table(names, [row]))[2]
    many = [f"column {number}" for number in range(30)]
    lines = list(output.table(many, [many], width=40))
    assert (max(map(len, lines[:3])) <= 40, "27 columns" in lines[3]) == (True, True)


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs).get("class")))

    def handle_data(self, data):
        self.text += data


def test_the_page_keeps_text_as_text_in_a_browser(events, tmp_path):
    query = f"""SELECT id FROM "{HOSTILE}" WHERE id < 2560 AND note <> '</code></pre>{HOSTILE}'"""
    assert run_lamella("explain", events, query, "--html", tmp_path / "page.html").returncode == 0
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--disable-component-update"]
    browser = [shutil.which("chromium"), "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile", *offline]
    shown = subprocess.run(
        [*browser, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    page = Page(shown.stdout)
    assert not {"img", "script", "link"} & {tag for tag, _ in page.tags}
    assert page.text.count(HOSTILE) >= 4
    assert (page.tags.count(("i", "read")), page.tags.count(("i", None))) == (10, 90)


def test_another_duckdb_release_gets_a_message():
    program = "import duckdb; duckdb.__version__ = '1.9.9'; import sys, lamella.cli; sys.exit(lamella.cli.main())"
    done = subprocess.run([sys.executable, "-c", program, "demo"], capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "DuckDB 1.9.9 is installed" in done.stderr
