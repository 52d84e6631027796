"""Finds or installs MinIO, and runs it on loopback."""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import urllib3
from minio import Minio

KEY_ID = "lamella-test-key"
SECRET = "lamella-test-secret"
REGION = "us-east-1"
BUCKET = "lamella"


class MinioMissingError(Exception):
    pass


@dataclass(frozen=True)
class Server:
    port: int
    client: Minio


def environment(port: int) -> dict[str, str]:
    """The variables that lead Lamella to the server, or to a proxy for it, on `port`."""
    return {
        "AWS_ENDPOINT_URL_S3": "",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": REGION,
        "AWS_PROFILE": "",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def find_minio() -> str:
    """MinIO from PATH, or else conda-forge's, which is installed once into the user's cache."""
    if found := shutil.which("minio"):
        return found
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lamella-build"
    cache.mkdir(parents=True, exist_ok=True)
    program = cache / "minio" / "bin" / "minio"
    with (cache / "minio.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if program.exists():
            return str(program)
        installer = shutil.which("micromamba") or shutil.which("conda")
        if not installer:
            raise MinioMissingError("minio is not on PATH, and there is no micromamba or conda to install it with")
        shutil.rmtree(cache / "minio", ignore_errors=True)
        source = ["--override-channels", "--channel", "conda-forge", "minio-server"]
        command = [installer, "create", "--quiet", "--yes", "--prefix", str(cache / "minio"), *source]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise MinioMissingError(f"{installer} could not install minio-server: {done.stderr.strip()}")
    return str(program)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def run_minio(folder: Path) -> Iterator[Server]:
    """A server with one empty bucket. It keeps its objects in `folder`, and contacts nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    program, port = find_minio(), free_port()
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    variables = {"HOME": str(folder), "MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, **quiet}
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder / "objects")]
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(command, env=variables, stdout=output, stderr=output) as process:
        try:
            client = Minio(f"127.0.0.1:{port}", access_key=KEY_ID, secret_key=SECRET, secure=False, region=REGION)
            deadline = time.monotonic() + 60
            while not is_ready(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MinIO did not start: {log.read_text()}")
                time.sleep(0.05)
            client.make_bucket(BUCKET)
            yield Server(port, client)
        finally:
            process.kill()


def is_ready(port: int) -> bool:
    try:
        return urllib3.request("GET", f"http://127.0.0.1:{port}/minio/health/cluster", retries=False).status == 200
    except urllib3.exceptions.HTTPError:
        return False
