"""Models by URL, from a real HTTP server and a real S3 server on this machine."""

import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pytest
import torch
from moto.server import ThreadedMotoServer

import treespec_lsp
from tests.building import ROOT
from tests.contract.programs import program
from treespec_lsp.remote import reading

SMALL = program(x="float32[2]", gives="float32[2]")
CHANGED = program(x="float16[2]", gives="float32[2]")


class Handler(BaseHTTPRequestHandler):
    """The first step of a path says how the server behaves."""

    def do_HEAD(self):
        self.start_answer()

    def do_GET(self):
        body = self.start_answer()
        self.server.sent += len(body)
        self.wfile.write(body)

    def start_answer(self):
        server, (_, manner, name) = self.server, self.path.partition("?")[0].split("/")
        server.requests.append(self)
        if manner == "silent":
            server.is_done.wait()
            return b""
        if manner.isdecimal() or name not in server.files:
            self.send_error(int(manner) if manner.isdecimal() else 404)
            return b""
        data = server.files[name]
        if manner == "changing" and len(server.requests) > 2:
            data = CHANGED
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        body = memoryview(data)
        if wanted and manner != "whole":
            body = body[int(wanted[1]) : int(wanted[2]) + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"{wanted[0].replace('=', ' ')}/{len(data)}")
        else:
            self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.sent = {"m.pt2": SMALL}, [], 0
        server.is_done = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.is_done.set()
        server.shutdown()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """200 MB in 100 weights."""
    path = tmp_path_factory.mktemp("large") / "large.pt2"
    model = torch.nn.Sequential(*[torch.nn.Linear(724, 724, bias=False) for _ in range(100)])
    torch.export.save(torch.export.export(model, (torch.ones(2, 724),)), path)
    return path


@pytest.mark.parametrize("command", ["signature", "check", "needs"])
def test_a_large_model_takes_few_bytes_and_requests(treespec, server, large, command):
    server.files["large.pt2"] = large.read_bytes()
    url = f"{server.url}/plain/large.pt2"

    remote, local = treespec(command, url), treespec(command, large)

    assert (remote.status, remote.out.replace(url, str(large))) == (0, local.out)
    assert large.stat().st_size > 200e6
    assert server.sent < large.stat().st_size / 100
    assert len(server.requests) <= 20


def test_every_way_in_takes_a_url(treespec, write, server):
    url = f"{server.url}/plain/m.pt2"
    server.files["dyn.pte"] = (ROOT / "tests/data/pte/dyn.pte").read_bytes()
    write("changed.pt2", CHANGED)
    write("treespec.toml", f'models.m.path = "{url}"')

    assert treespec("diff", url, "changed.pt2").status == 1
    assert treespec("verify", "--update").status == treespec("verify").status == 0
    assert treespec("signature", f"{server.url}/plain/dyn.pte").status == 0
    assert treespec_lsp.check(url).specs == 2
    assert str(treespec_lsp.signature(url)) == treespec("signature", url).out.strip()
    assert treespec_lsp.diff(url, "changed.pt2").breaking


@pytest.mark.parametrize("command", ["check", "signature", "needs", "diff", "verify"])
@pytest.mark.parametrize(
    ("manner", "words"),
    [
        ("whole", "range requests"),
        ("403", "access is denied (403)"),
        ("404", "not found (404)"),
        ("500", "status 500"),
        ("silent", "timed out"),
        ("changing", "changed while it was read"),
    ],
)
def test_a_failure_is_an_error_and_no_verdict(
    treespec, write, server, monkeypatch, command, manner, words
):
    monkeypatch.setattr(reading, "TIMEOUT_SECONDS", 0.2 if manner == "silent" else 60)
    url = f"{server.url}/{manner}/m.pt2?token=secret".replace("//", "//me:secret@")
    write("m.pt2", SMALL)
    write("treespec.toml", f'models.m.path = "{url}"')
    arguments = {"diff": ["m.pt2", url], "verify": []}.get(command, [url])

    status, out, error = treespec(command, *arguments)

    is_missing_model = command == "verify" and manner == "404"
    assert status == (1 if is_missing_model else 2)
    assert words in out + error
    assert "secret" not in out + error
    assert "all fine" not in error
    assert "error[" not in out + error


def test_credentials_are_sent_and_not_printed(treespec, server):
    server.files["m.pt2"] = (ROOT / "examples/broken/model.pt2").read_bytes()
    url = f"{server.url}/plain/m.pt2?token=secret".replace("//", "//me:secret@")

    outcome = treespec("check", url, "--output-format=json")

    assert {each["path"] for each in outcome.json["diagnostics"]} == {f"{server.url}/plain/m.pt2"}
    assert "secret" not in outcome.out
    assert all(each.path.endswith("secret") for each in server.requests)
    assert all(each.headers["Authorization"] for each in server.requests)


def test_one_url_that_fails_hides_no_other_file(treespec, write, server):
    write("bad.treespec", "[1, ")

    status, out, _ = treespec("check", f"{server.url}/403/m.pt2", "bad.treespec")

    assert (status, "invalid-json" in out) == (2, True)


def test_a_walk_opens_no_url(treespec, write, server):
    url = f"{server.url}/plain/m.pt2"
    write("m.pt2", SMALL)
    write("treespec.toml", f'models.m.path = "{url}"')
    write("serve.py", f"import torch\nm = torch.export.load({url!r})  # treespec: model=m\n")

    assert treespec("check").status == 0
    assert server.requests == []


def test_s3(large, tmp_path):
    s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3.start()
    endpoint = "http://{}:{}".format(*s3.get_host_and_port())
    settings = {"aws_access_key_id": "key", "aws_secret_access_key": "key"}
    environment = os.environ | {name.upper(): value for name, value in settings.items()}
    environment |= {"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}

    def signature(path):
        command = [sys.executable, "-m", "treespec_lsp", "signature", path]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    try:
        client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **settings)
        client.create_bucket(Bucket="models")
        client.put_object(Bucket="models", Key="v1/large.pt2", Body=large.read_bytes())

        assert signature("s3://models/v1/large.pt2") == signature(str(large))
        missing = "error: s3://models/v1/absent.pt2: not found (404)\n"
        assert signature("s3://models/v1/absent.pt2") == (2, "", missing)
        assert "this is a folder" in signature("s3://models/v1")[2]
    finally:
        s3.stop()
