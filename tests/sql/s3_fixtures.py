"""Fixtures that put a database on MinIO. conftest.py imports them."""

import io
import os
import socket
import uuid
import warnings
from contextlib import ExitStack

import pytest

from bench.s3.proxy import run_proxy
from bench.s3.server import BUCKET, MinioMissingError, environment, run_minio


class Prefix:
    """A fresh place in the bucket, and direct access to its objects by their s3:// paths."""

    def __init__(self, client):
        self.client = client
        self.url = f"s3://{BUCKET}/{uuid.uuid4().hex}"

    @staticmethod
    def key(path):
        return path.removeprefix(f"s3://{BUCKET}/")

    def paths(self):
        objects = self.client.list_objects(BUCKET, self.key(self.url) + "/", recursive=True)
        return [f"s3://{BUCKET}/{found.object_name}" for found in objects]

    def read(self, path):
        return self.client.get_object(BUCKET, self.key(path)).read()

    def write(self, path, content):
        self.client.put_object(BUCKET, self.key(path), io.BytesIO(content), len(content))

    def remove(self, path):
        self.client.remove_object(BUCKET, self.key(path))


@pytest.fixture(scope="session", autouse=True)
def closed_port(tmp_path_factory):
    """A port of ours that refuses connections. S3 is there until MinIO runs, so no test can reach a real bucket."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        os.environ.update(environment(port), LAMELLA_CACHE_DIR=str(tmp_path_factory.mktemp("cache")))
        yield port


@pytest.fixture(scope="session")
def minio(closed_port, tmp_path_factory):
    """A running MinIO, to which the environment leads from now on."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(run_minio(tmp_path_factory.mktemp("minio")))
        except MinioMissingError as error:
            if os.environ.get("CI"):
                pytest.fail(str(error), pytrace=False)
            warnings.warn(f"THE S3 TESTS DID NOT RUN: {error}", stacklevel=1)
            pytest.skip(str(error))
        os.environ.update(environment(server.port))
        yield server


@pytest.fixture
def s3(minio, monkeypatch, tmp_path):
    """Where a fresh database on MinIO goes, with an empty cache."""
    monkeypatch.setenv("LAMELLA_CACHE_DIR", str(tmp_path / "cache"))
    return Prefix(minio.client)


@pytest.fixture(scope="session")
def running_proxy(minio):
    with run_proxy(minio.port) as proxy:
        yield proxy


@pytest.fixture
def proxy(s3, running_proxy, monkeypatch):
    """Puts the faulty proxy between Lamella and MinIO."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{running_proxy.port}")
    running_proxy.inject()
    running_proxy.delay(0)
    running_proxy.take_requests()
    return running_proxy
