"""S3 as providers run it: roles, redirects, encryption, locks and certificates. Every server here is on loopback."""

import datetime
import json
import ssl
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import duckdb
import pytest
import trustme

import lamella
from bench.s3.proxy import Rule, run_proxy
from bench.s3.server import BUCKET, KEY_ID, SECRET
from support import connect, connect_plain, rows

EMPTY_LISTING = "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"


@contextmanager
def serve(answer, tls=None):
    """A server whose every reply is `answer(path)`. Gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            body = answer(self.path).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = reply

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def in_seconds(seconds):
    return (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)).strftime("%FT%TZ")


def keys(seconds=3600):
    return {"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Token": "", "Expiration": in_seconds(seconds)}


@pytest.fixture
def profile(s3, closed_port, monkeypatch, tmp_path):
    """Takes the keys from the environment, and gives a function that writes the default profile."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    return lambda text: (tmp_path / "config").write_text(f"[default]\n{text}\n")


def assert_works(url):
    with connect(url, background=False) as con:
        assert rows(con, "CREATE TABLE t AS SELECT 1; FROM t") == [(1,)]


def test_a_credential_process_is_asked_again_before_its_keys_expire(s3, proxy, profile, tmp_path):
    calls = tmp_path / "calls"
    script = tmp_path / "keys.py"
    script.write_text(
        f"import json, time\nopen({str(calls)!r}, 'a').write('x')\n"
        f"expiry = time.strftime('%FT%TZ', time.gmtime(time.time() + 4))\n"
        f"print(json.dumps({keys()!r} | {{'Version': 1, 'Expiration': expiry}}))"
    )
    profile(f"credential_process = {sys.executable} {script}")
    with connect(s3.url, background=False) as con:
        con.execute("CREATE TABLE t AS SELECT 1")
        before, deadline = calls.read_text(), time.monotonic() + 60
        while calls.read_text() == before:
            assert rows(con, "FROM t") == [(1,)]
            assert time.monotonic() < deadline


def test_a_container_gives_keys(s3, profile, monkeypatch):
    with serve(lambda path: json.dumps(keys())) as address:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", address)
        assert_works(s3.url)


def test_a_web_identity_gives_keys(s3, profile, monkeypatch, tmp_path):
    fields = "".join(f"<{name}>{text}</{name}>" for name, text in (keys() | {"SessionToken": ""}).items())
    result = f"<AssumeRoleWithWebIdentityResult><Credentials>{fields}</Credentials></AssumeRoleWithWebIdentityResult>"
    (tmp_path / "token").write_text("a token")
    with serve(lambda path: f"<Response>{result}</Response>") as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL_STS", address)
        monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
        monkeypatch.setenv("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/reader")
        assert_works(s3.url)


def test_single_sign_on_gives_keys(s3, profile, monkeypatch, tmp_path):
    role = {"accessKeyId": KEY_ID, "secretAccessKey": SECRET, "sessionToken": "", "expiration": 4102444800000}
    cache = tmp_path / ".aws/sso/cache"
    cache.mkdir(parents=True)
    # The file is named by the SHA-1 of the start URL.
    token = {"accessToken": "a token", "expiresAt": in_seconds(3600)}
    (cache / "a94a8fe5ccb19ba61c4c0873d391e987982fbbd3.json").write_text(json.dumps(token))
    profile("sso_start_url = test\nsso_region = us-east-1\nsso_account_id = 0\nsso_role_name = reader")
    with serve(lambda path: json.dumps({"roleCredentials": role})) as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL_SSO", address)
        assert_works(s3.url)


def test_an_instance_is_asked_only_if_the_user_says_so(s3, profile, monkeypatch):
    asked = []

    def answer(path):
        asked.append(path)
        return json.dumps(keys()) if path.endswith("/reader") else "reader"

    with serve(answer) as address:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        with pytest.raises(duckdb.IOException, match="LAMELLA_INSTANCE_ROLE"):
            connect(s3.url)
        profile("role_arn = arn:aws:iam::000000000000:role/reader\ncredential_source = Ec2InstanceMetadata")
        with pytest.raises(duckdb.IOException, match="uses role_arn, but the credential command gave no keys"):
            connect(s3.url)
        assert asked == []
        profile("")
        monkeypatch.setenv("LAMELLA_INSTANCE_ROLE", "1")
        assert_works(s3.url)


def test_a_failing_command_is_quoted_unless_it_printed_a_key(s3, profile, monkeypatch):
    monkeypatch.setenv("LAMELLA_CREDENTIAL_COMMAND", "echo please log in >&2")
    with pytest.raises(duckdb.IOException, match="please log in"):
        connect(s3.url)
    monkeypatch.setenv("LAMELLA_CREDENTIAL_COMMAND", f"echo '{json.dumps(keys())}'")
    with pytest.raises(duckdb.IOException, match="gave no keys") as error:
        connect(s3.url)
    assert SECRET not in str(error.value)


def attach_with_secret(url, options):
    con = connect_plain()
    lamella.load(con)
    con.execute(
        f"CREATE SECRET (TYPE lamella, {options}); ATTACH '{url}' AS db (TYPE lamella, BACKGROUND false); USE db"
    )
    return con


def test_a_secret_that_can_be_refreshed_is(s3, profile):
    fresh = f"MAP {{'key_id': '{KEY_ID}', 'secret': '{SECRET}'}}"
    with attach_with_secret(s3.url, f"KEY_ID 'old', SECRET 'expired', REFRESH_INFO {fresh}") as con:
        assert rows(con, "CREATE TABLE t AS SELECT 1; FROM t") == [(1,)]
        ((shown,),) = rows(con, "SELECT secret_string FROM duckdb_secrets()")
        assert SECRET not in shown


def test_a_secret_says_who_pays_and_which_key_encrypts(s3, proxy):
    assert_works(s3.url)
    proxy.take_requests()
    # This MinIO has no key server, so it refuses what is to be encrypted.
    with attach_with_secret(s3.url, "REQUESTER_PAYS true, KMS_KEY_ID 'key-1'") as con:
        assert rows(con, "FROM t") == [(1,)]
        with pytest.raises(duckdb.Error):
            con.execute("INSERT INTO t VALUES (2)")
    requests = proxy.take_requests()
    assert {request.headers.get("x-amz-request-payer") for request in requests} == {"requester"}
    keys_by_method = {(r.line[:3], r.headers.get("x-amz-server-side-encryption-aws-kms-key-id")) for r in requests}
    assert keys_by_method - {("DEL", None)} == {("GET", None), ("PUT", "key-1")}


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_is_followed_and_kept_only_if_it_is_permanent(s3, minio, proxy, status):
    assert_works(s3.url)
    with run_proxy(minio.port) as other:
        host = f"127.0.0.1:{other.port}"
        body = f"<Error><Code>PermanentRedirect</Code><Endpoint>{host}</Endpoint></Error>"
        headers = {"Location": f"http://{host}/{BUCKET}"} if status == 307 else {}
        proxy.inject(Rule(".", status=status, times=100, body=body * (status == 301), headers=headers))
        proxy.take_requests()
        with connect(s3.url, read_only=True) as con:
            assert rows(con, "FROM t") == [(1,)]
        assert len(proxy.take_requests()) == (1 if status == 301 else len(other.take_requests()))


def test_a_redirect_to_a_stranger_is_named_and_not_followed(s3, minio, proxy):
    proxy.inject(Rule(".", status=307, times=100, headers={"Location": f"http://localhost:{minio.port}/"}))
    with pytest.raises(duckdb.IOException, match="redirects to localhost"):
        connect(s3.url)


def test_every_upload_has_a_checksum_and_its_pieces_one_size(minio, proxy):
    minio.client.make_bucket("locked", object_lock=True)
    with connect("s3://locked/db", background=False) as con:
        con.execute("CREATE TABLE t AS SELECT hash(range) AS h FROM range(2_500_000); OPTIMIZE TABLE t FINAL")
    uploads = [request for request in proxy.take_requests() if request.line.startswith("PUT")]
    assert all("content-md5" in request.headers for request in uploads)
    sizes = [request.headers["content-length"] for request in uploads if "partNumber=" in request.line]
    assert sizes[-3] == sizes[-2] != sizes[-1]


@pytest.mark.parametrize("source", ["AWS_CA_BUNDLE", "SSL_CERT_FILE", "ca_bundle"])
def test_a_private_authority_is_trusted_when_named(profile, monkeypatch, tmp_path, source):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("AWS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    with serve(lambda path: EMPTY_LISTING, tls) as address:
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        with pytest.raises(duckdb.IOException, match="certificate"):
            connect("s3://bucket/db", read_only=True)
        if source == "ca_bundle":
            profile(f"ca_bundle = {tmp_path}/ca.pem")
        else:
            monkeypatch.setenv(source, str(tmp_path / "ca.pem"))
        with pytest.raises(duckdb.Error, match="there is no Lamella database"):
            connect("s3://bucket/db", read_only=True)
