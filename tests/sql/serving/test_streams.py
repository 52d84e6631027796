"""What stays when a server or `lamella load --follow` is stopped or killed."""

import http.client
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from client import JSON_LINES, ask, eventually, metric, open_to

from bench.feeding.server import run_server
from support import connect, rows, run_lamella, value

SENDERS, BATCH = 8, 5


class Sender:
    """An odd one sends a key, and so may send a request again whose answer it did not get."""

    def __init__(self, number):
        self.number, self.has_key = number, number % 2 == 1
        self.acknowledged, self._next = [], itertools.count()
        self._batch = next(self._next)

    def send(self, server):
        name = f"{self.number}/{self._batch}"
        path, headers, body = "/insert/t", JSON_LINES, "\n".join([json.dumps({"Body": name})] * BATCH)
        if self.number >= SENDERS // 2:
            scope = {"logRecords": [{"body": {"stringValue": name}}] * BATCH}
            path, headers = "/v1/logs", {"Content-Type": "application/json"}
            body = json.dumps({"resourceLogs": [{"scopeLogs": [scope]}]})
        try:
            answer = ask(server, path, body, headers | ({"Idempotency-Key": name} if self.has_key else {}))
        except (OSError, http.client.HTTPException):
            self._batch = self._batch if self.has_key else next(self._next)
            return False
        assert answer.status == 200, answer.text
        self.acknowledged.append(name)
        self._batch = next(self._next)
        return True

    def send_until_refused(self, server):
        while self.send(server):
            pass


def test_a_kill_loses_no_acknowledged_row_and_doubles_none(database):
    with connect(database) as con:
        con.execute("CREATE TABLE t (Body TEXT) ENGINE = MergeTree PARTITION BY len(Body) ORDER BY Body")
    chance, senders = random.Random(1), [Sender(number) for number in range(SENDERS)]
    for _ in range(int(os.environ.get("LAMELLA_KILL_ROUNDS", "3"))):
        with ThreadPoolExecutor(SENDERS) as pool, run_server(database) as server:
            assert all(pool.map(Sender.send, senders, [server] * SENDERS))
            sending = pool.map(Sender.send_until_refused, senders, [server] * SENDERS)
            time.sleep(chance.uniform(0.1, 0.8))
            server.process.kill()
            list(sending)
    with connect(database) as con:
        stored = Counter(body for (body,) in rows(con, "SELECT Body FROM t UNION ALL SELECT Body FROM otel_logs"))
        assert rows(con, "CHECK TABLE t") == rows(con, "CHECK TABLE otel_logs") == []
    assert set(stored.values()) == {BATCH}
    assert {name for sender in senders for name in sender.acknowledged} <= set(stored)


def test_sigterm_lets_a_request_end(tmp_path):
    with connect(tmp_path / "db") as con, run_server(tmp_path / "db") as server:
        con.execute("CREATE TABLE t (k INT)")
        slow, idle = open_to(server), open_to(server)
        slow.request("POST", "/insert/t", b'{"k": 1', JSON_LINES | {"Content-Length": "8"})
        eventually(lambda: metric(server, "lamella_queue_requests") == 1)

        def health():
            idle.request("GET", "/health")
            with idle.getresponse() as response:
                response.read()
                return response.status

        assert health() == 200
        server.process.terminate()
        eventually(lambda: health() == 503)
        slow.send(b"}")
        assert slow.getresponse().status == 200
        assert server.process.wait() == 0
        assert rows(con, "FROM t") == [(1,)]
        slow.close()
        idle.close()


@contextmanager
def following(database, *flags):
    command = [sys.executable, "-m", "lamella", "load", database, "t", "-", "--follow", *flags]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        yield process


def count(con):
    return value(con, "SELECT count(*) FROM t") if rows(con, "SHOW TABLES") else 0


@pytest.mark.parametrize(
    "pieces",
    [
        [b'k,s\r\n1,a\r\n2,"b\n', b'c"\r\n', b"3,d\r\n4,cut"],
        [b'{"k": 1, "s": "a"}\n{"k": 2, ', b'"s": "b\\nc"}\n', b'{"s": "d", "k": 3}\n{"k": 4'],
    ],
    ids=["csv", "json"],
)
def test_a_stream_commits_whole_records_as_they_arrive_and_at_a_signal(con, database, pieces):
    with following(database) as process:
        for number, piece in enumerate(pieces):
            eventually(lambda number=number: count(con) == number)
            process.stdin.write(piece)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
        assert b"Loaded 3 rows" in process.stdout.read()
        assert b"had not ended" in process.stderr.read()
    assert rows(con, "FROM t ORDER BY k") == [(1, "a"), (2, "b\nc"), (3, "d")]


@pytest.mark.parametrize("keeps_going", [False, True])
def test_a_bad_row_of_a_stream_is_named_by_its_line(tmp_path, keeps_going):
    flags = ["--rejects", tmp_path / "bad.csv"] * keeps_going
    with connect(tmp_path / "db") as con, following(tmp_path / "db", *flags) as process:
        process.stdin.write(b"k,s\n1,a\n2,b\n")
        eventually(lambda: count(con) == 2)
        _, errors = process.communicate(b"3,c\nx,d\n")
        assert (process.returncode, count(con)) == ((0, 3) if keeps_going else (1, 2))
    if keeps_going:
        assert ",5,k," in (tmp_path / "bad.csv").read_text()
    else:
        assert b"line 5, column k" in errors
        assert b"first 3 lines were loaded" in errors


@pytest.mark.parametrize("arguments", [["file.csv"], ["-", "--token", "x"]])
def test_follow_refuses_what_it_cannot_honour(tmp_path, arguments):
    done = run_lamella("load", tmp_path / "db", "t", *arguments, "--follow")
    assert (done.returncode, "--follow" in done.stderr) == (1, True)
