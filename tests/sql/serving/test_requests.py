"""`/insert`, `/query` and `/metrics`, and what the server refuses."""

import gzip
import http.client
import io
import json
import os
import ssl
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import trustme
from client import JSON_LINES, ask, eventually, metric, open_to, query
from prometheus_client.parser import text_string_to_metric_families

from bench.feeding.server import run_server
from support import connect, rows, run_lamella

ARROW = "application/vnd.apache.arrow.stream"
CSV = {"Content-Type": "text/csv"}
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def owner(folder):
    with connect(folder / "db") as con:
        (folder / "lake").mkdir()
        con.execute(f"""
            CREATE SEQUENCE numbers; CREATE TABLE fixed AS SELECT 1 AS k, 'a,"b"' AS s;
            COPY fixed TO '{folder}/private.csv'; COPY fixed TO '{folder}/lake/a.parquet';
            CREATE TABLE lake ENGINE = Parquet('{folder}/lake/*.parquet')""")
        yield con


@pytest.fixture(scope="module")
def server(folder, owner):
    limits = ["--max-body", "1MiB", "--max-queue", "1.5MiB", "--query-timeout", "3"]
    with run_server(folder / "db", *limits) as running:
        yield running


@pytest.fixture
def table(owner):
    owner.execute("CREATE OR REPLACE TABLE t (k INT NOT NULL, price DECIMAL(9, 2), s TEXT DEFAULT 'none')")


def in_arrow(columns):
    sink, content = io.BytesIO(), pa.table(columns)
    with pa.ipc.new_stream(sink, content.schema) as writer:
        writer.write_table(content)
    return sink.getvalue()


@pytest.mark.usefixtures("table")
def test_each_format_is_inserted_by_the_loaders_rules(server, owner):
    for body, headers in [
        ('{"k": 1, "price": 1.10, "s": "\u00e9"}\n{"k": 2}', JSON_LINES),
        ('[{"k": 3, "s": null}]', {"Content-Type": "application/json"}),
        (gzip.compress(b'{"k": 4}\n'), JSON_LINES | {"Content-Encoding": "gzip"}),
        ("\ufeffs,k\r\nx,5\r\n", CSV),
        ("k,s\n6,\u00e9\n".encode("cp1252"), {"Content-Type": "text/csv; charset=cp1252"}),
        (in_arrow({"k": [7], "s": ["arrow"]}), {"Content-Type": ARROW}),
        ("", JSON_LINES),
    ]:
        answer = ask(server, "/insert/t", body, headers)
        assert answer.status == 200, answer.text
    assert ask(server, "/insert/main.t?no_header", "8,2,y", CSV).text == '{"rows": 1}'
    assert rows(owner, "SELECT list(s ORDER BY k), sum(price)::TEXT FROM t") == [
        (["\u00e9", "none", None, "none", "x", "\u00e9", "arrow", "y"], "3.10")
    ]


@pytest.mark.usefixtures("table")
def test_a_bad_request_fails_alone_and_names_its_line_and_column(server, owner):
    def send(number):
        price = "1.005" if number % 4 == 0 else "1"
        return ask(server, "/insert/t", f'{{"k": {number}}}\n\n{{"k": {number}, "price": {price}}}', JSON_LINES)

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(send, range(32)))
    assert [answer.status for answer in answers] == [400, 200, 200, 200] * 8
    assert "line 3, column price" in answers[0].text
    assert rows(owner, "SELECT k FROM t ORDER BY k") == [(k // 2,) for k in range(64) if k // 2 % 4]


@pytest.mark.usefixtures("table")
def test_a_key_adds_its_rows_once(server, owner):
    for key in "a'b", "a'b", "other", "", "":
        assert ask(server, "/insert/t", '{"k": 1}', JSON_LINES | {"Idempotency-Key": key}).status == 200
    assert len(rows(owner, "FROM t")) == 4


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        ("/insert/missing", "{}", JSON_LINES, 404, "no table"),
        ("/insert/t;DROP%20TABLE%20t", "{}", JSON_LINES, 404, "no table"),
        ("/insert/t", "k\n1", {"Content-Type": "text/plain"}, 415, "Content-Type"),
        ("/insert/t?skip=1", "k\n1", CSV, 400, "skip"),
        ("/insert/t", '{"k": 1}\n{"k": ', JSON_LINES, 400, "line 2"),
        ("/insert/t", '{"k": null}', JSON_LINES, 400, "column k"),
        ("/insert/t", "k,s\n1,a\nx,b\n", CSV, 400, "line 3, column k"),
        ("/insert/t", in_arrow({"k": [1] * 99})[:-99], {"Content-Type": ARROW}, 400, "Arrow"),
        ("/insert/t", b" " * (2**20 + 1), JSON_LINES, 413, "--max-body"),
        ("/insert/t", gzip.compress(b" " * 2**24), JSON_LINES | {"Content-Encoding": "gzip"}, 413, "--max-body"),
        ("/insert/t", '{"k": 1}', JSON_LINES | {"Origin": "https://example.test"}, 403, "web page"),
        ("/insert/t", '{"k": 1}', JSON_LINES | {"Origin": "null"}, 403, "web page"),
        ("/query", "FROM t", {"Host": "example.test"}, 403, "--allow-host"),
        ("/query", "FROM t", {"Accept": "image/png"}, 406, "text/csv"),
        ("/query", "SELECT 1; SELECT 2", {}, 400, "one query"),
        ("/query", "SELECT $k", {}, 400, "param_k"),
        ("/query", "SELECT nothing FROM t", {}, 400, "nothing"),
        ("/query", ENDLESS, {}, 504, "--query-timeout"),
        ("/query", None, {}, 405, "POST"),
    ],
    ids=lambda part: part[:20] if isinstance(part, str) else "",
)
def test_refusals(server, owner, path, body, headers, status, words):
    answer = ask(server, path, body, headers)
    assert (answer.status, words in json.loads(answer.text)["message"]) == (status, True), answer.text
    assert rows(owner, "FROM t") == []


@pytest.mark.usefixtures("table")
def test_a_full_queue_says_when_to_try_again(server):
    body = b'{"k": 1}'.ljust(2**20)
    slow = open_to(server)
    slow.request("POST", "/insert/t", body[:-1], JSON_LINES | {"Content-Length": str(len(body))})
    eventually(lambda: metric(server, "lamella_queue_bytes") == len(body))
    answer = ask(server, "/insert/t", body, JSON_LINES)
    assert (answer.status, answer.headers["Retry-After"]) == (429, "1")
    slow.send(body[-1:])
    assert slow.getresponse().status == 200
    slow.close()
    assert ask(server, "/insert/t", body, JSON_LINES).status == 200


def test_a_result_comes_in_the_format_that_is_accepted(server):
    def result(accept):
        return ask(server, "/query?param_k=1&param_s=';--", "FROM fixed WHERE k = $k AND s != $s", {"Accept": accept})

    row = {"k": 1, "s": 'a,"b"'}
    assert json.loads(result("*/*").text) == row
    assert json.loads(result("text/csv;q=0.5, application/json").text) == [row]
    assert result("text/csv").text == 'k,s\n1,"a,""b"""\n'
    assert pa.ipc.open_stream(result(ARROW).body).read_all().to_pylist() == [row]
    assert query(server, "FROM lake") == query(server, "FROM fixed PREWHERE k = 1;") == [row]
    assert [column["column_name"] for column in query(server, "DESCRIBE fixed")] == ["k", "s"]


@pytest.mark.parametrize("accept", ["application/x-ndjson", "application/json", "text/csv", ARROW])
def test_a_failure_in_mid_stream_is_no_whole_response(server, accept):
    failing = "SELECT if(range < 400000, repeat('x', 100), error('late')) FROM range(500000)"
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        ask(server, "/query", failing, {"Accept": accept})


def test_a_query_stops_when_its_client_leaves(folder):
    with run_server(folder / "db", "--query-timeout", "3600") as patient:
        client = open_to(patient)
        client.request("POST", "/query", ENDLESS)
        eventually(lambda: metric(patient, "lamella_queue_requests") == 1)
        client.close()
        eventually(lambda: metric(patient, "lamella_queue_requests") == 0)


def test_sql_can_only_read_tables(server, folder, owner):
    files = sorted(folder.rglob("*"))
    for sql in [
        f"FROM '{folder}/private.csv'",
        f"FROM read_text('{folder}/private.csv')",
        f"FROM query('FROM read_csv(''{folder}/private.csv'')')",
        f"FROM glob('{folder}/*')",
        f"COPY fixed TO '{folder}/lake/copy.csv'",
        f"EXPORT DATABASE '{folder}/export'",
        f"ATTACH '{folder}/other.db'",
        f"BACKUP DATABASE TO '{folder}/backup'",
        f"FROM lamella_backup('{folder}/backup')",
        "LOAD parquet",
        "FROM duckdb_secrets()",
        "SET threads = 1",
        "PRAGMA enable_profiling",
        "FROM enable_logging()",
        "SELECT nextval('numbers')",
        "DELETE FROM fixed",
        "EXPLAIN ANALYZE DELETE FROM fixed",
        "WITH gone AS (DELETE FROM fixed RETURNING k) FROM gone",
        "CREATE TEMP TABLE x (k INT)",
        "OPTIMIZE TABLE fixed FINAL",
        "SYSTEM STOP MERGES",
        "VACUUM",
    ]:
        assert ask(server, "/query", sql).status in (400, 403), sql
    assert sorted(folder.rglob("*")) == files
    assert rows(owner, "SELECT k, nextval('numbers') FROM fixed") == [(1, 1)]


def test_health_and_metrics(server):
    assert ask(server, "/health").status == 200
    families = {family.name: family for family in text_string_to_metric_families(ask(server, "/metrics").text)}
    assert ({"schema": "main", "table": "fixed"}, 1) in [(s.labels, s.value) for s in families["lamella_parts"].samples]
    assert {"route": "/health", "status": "200"} in [sample.labels for sample in families["lamella_requests"].samples]
    assert families["lamella_request_seconds"].type == "histogram"


@pytest.mark.usefixtures("table")
def test_each_token_opens_only_its_own_paths_over_tls(folder, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfwriter\r\n")
    key, certificate, authority = tmp_path / "key.pem", tmp_path / "certificate.pem", trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_pem.write_to_path(key)
    issued.cert_chain_pems[0].write_to_path(certificate)
    flags = ["--write-token-file", tmp_path / "token", "--tls-cert", certificate, "--tls-key", key]
    with run_server(folder / "db", *flags, env=os.environ | {"LAMELLA_READ_TOKEN": "reader"}) as server:
        context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())

        def statuses(token):
            headers = JSON_LINES | ({"Authorization": f"Bearer {token}"} if token else {})
            requests = [("/insert/t", '{"k": 1}'), ("/v1/logs", ""), ("/query", "FROM t"), ("/metrics", None)]
            return [ask(server, path, body, headers, context).status for path, body in [*requests, ("/health", None)]]

        assert statuses("writer") == [200, 415, 403, 200, 200]
        assert statuses("reader") == [403, 403, 200, 200, 200]
        assert statuses("wrong") == statuses(None) == [401, 401, 401, 401, 200]


@pytest.mark.parametrize(
    ("flags", "tokens", "words"),
    [
        # The lone --tls-key is an error too, so nothing listens there even if the check is missing.
        (["--listen", "0.0.0.0:0", "--tls-key", "k"], {}, "needs a token"),
        ([], {"LAMELLA_READ_TOKEN": "same", "LAMELLA_WRITE_TOKEN": "same"}, "must differ"),
        ([], {"LAMELLA_READ_TOKEN": ""}, "one token"),
        (["--retention", "3m"], {}, "clear unit"),
        (["--tls-cert", "missing.pem"], {}, "--tls-cert"),
    ],
)
def test_an_unsafe_or_unclear_start_is_refused(tmp_path, flags, tokens, words):
    done = run_lamella("serve", tmp_path / "db", "--listen", "127.0.0.1:0", *flags, env=os.environ | tokens)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
