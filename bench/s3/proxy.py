"""A proxy on loopback in front of MinIO, which records requests, delays them and injects faults.

It runs in a process of its own, so that a client that holds the interpreter's lock cannot stall it.
"""

import http.client
import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Rule:
    """Applies to the first `times` requests whose "METHOD /path?query" matches `pattern`.

    With a `status`, the proxy answers by itself. Otherwise `fault` is one of:
    `stall` (never answer), `cut` (send half of the body), `flip` (change a bit of the body), `lose` (forward, then hang
    up without the answer), `lose_503` (forward, then answer 503) and `unconditional` (answer 200 in place of 412).
    """

    pattern: str
    fault: str = ""
    times: int = 1
    status: int = 0
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    line: str
    headers: dict[str, str]
    client_port: int
    faulted: bool
    # By the proxy's clock, in seconds: when it came, and when its answer was ready.
    began: float = 0
    ended: float = 0
    answer_bytes: int = 0


def round_trips(requests: list[Request]) -> int:
    """The most requests of which each began after the one before had ended."""
    count, free_at = 0, 0.0
    for request in sorted(requests, key=lambda request: request.ended):
        if request.began >= free_at:
            count, free_at = count + 1, request.ended
    return count


class Proxy:
    """The controls of a running proxy."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.port: int = self._call("port")

    def _call(self, name: str, argument: object = None) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([name, argument]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def inject(self, *rules: Rule) -> None:
        """Replaces the rules."""
        self._call("rules", [asdict(rule) for rule in rules])

    def delay(self, seconds: float) -> None:
        self._call("delay", seconds)

    def take_requests(self) -> list[Request]:
        """The requests since the last call."""
        return [Request(**request) for request in self._call("requests")]


@contextmanager
def run_proxy(upstream_port: int) -> Iterator[Proxy]:
    command = [sys.executable, "-I", __file__, str(upstream_port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Proxy(process)
        finally:
            process.kill()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = upstream_port
        self.lock = threading.Lock()
        self.rules: list[Rule] = []
        self.requests: list[Request] = []
        self.delay = 0.0

    def admit(self, request: Request) -> Rule:
        with self.lock:
            rule = next((rule for rule in self.rules if rule.times and re.search(rule.pattern, request.line)), None)
            request.faulted = rule is not None
            self.requests.append(request)
            if rule:
                rule.times -= 1
        return rule or Rule("")

    def control(self, name: str, argument: Any) -> object:
        with self.lock:
            if name == "rules":
                self.rules = [Rule(**rule) for rule in argument]
            elif name == "delay":
                self.delay = argument
            elif name == "requests":
                taken, self.requests = self.requests, []
                return [asdict(request) for request in taken]
        return self.server_port


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        with suppress(ConnectionError):
            super().handle()
        self.upstream.close()

    def relay(self) -> None:
        headers = {name.lower(): text for name, text in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        line = f"{self.command} {self.path}"
        self.record = Request(line, dict(headers), self.client_address[1], faulted=False, began=time.monotonic())
        rule = self.server.admit(self.record)
        time.sleep(self.server.delay)
        if rule.status:
            self.answer(rule.status, rule.headers, rule.body.encode())
        elif rule.fault == "stall":
            self.rfile.read()
        else:
            self.forward(rule.fault, headers, body)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def forward(self, fault: str, headers: dict[str, str], body: bytes) -> None:
        self.upstream.request(self.command, self.path, body, headers)
        response = self.upstream.getresponse()
        status, content = response.status, response.read()
        if fault == "lose":
            self.close_connection = True
            return
        if fault == "lose_503":
            status, content = 503, b""
        elif fault == "unconditional" and status == 412:
            status, content = 200, b""
        elif fault == "flip":
            middle = len(content) // 2
            content = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        kept = {name: text for name in ("ETag", "Content-Range") if (text := response.getheader(name))}
        self.answer(status, kept, content, cut=fault == "cut")

    def answer(self, status: int, headers: dict[str, str], content: bytes, cut: bool = False) -> None:
        self.record.ended, self.record.answer_bytes = time.monotonic(), len(content)
        self.send_response_only(status)
        for name, text in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)
        self.close_connection = cut


def _serve(upstream_port: int) -> None:
    server = _Server(upstream_port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for command in sys.stdin:
        print(json.dumps(server.control(*json.loads(command))), flush=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
