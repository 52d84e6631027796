"""A plain HTTP client for the tests of `lamella serve`."""

import http.client
import json
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

JSON_LINES = {"Content-Type": "application/x-ndjson"}


def open_to(server, context=None):
    address = urlsplit(server.url)
    if context:
        return http.client.HTTPSConnection(address.hostname, address.port, timeout=120, context=context)
    return http.client.HTTPConnection(address.hostname, address.port, timeout=120)


def ask(server, path, body=None, headers=None, context=None):
    """A POST if there is a body, or else a GET."""
    connection = open_to(server, context)
    try:
        data = body.encode() if isinstance(body, str) else body
        connection.request("GET" if body is None else "POST", path, data, headers or {})
        response = connection.getresponse()
        content = response.read()
        return SimpleNamespace(
            status=response.status, headers=response.headers, body=content, text=content.decode(errors="replace")
        )
    finally:
        connection.close()


def query(server, sql):
    answer = ask(server, "/query", sql)
    assert answer.status == 200, answer.text
    return [json.loads(line) for line in answer.text.splitlines()]


def metric(server, name):
    lines = ask(server, "/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def eventually(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)
