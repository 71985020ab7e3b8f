"""What needs no server. `tests/peers/test_remote.py` has the rest."""

import json
import subprocess
import sys

import pytest

from tests.building import CORPUS
from treespec_lsp.remote.urls import Url, path_or_url


@pytest.mark.parametrize(
    ("whole", "shown"),
    [
        ("https://host/m.pt2", "https://host/m.pt2"),
        ("https://me:secret@host:8000/m.pt2?token=secret", "https://host:8000/m.pt2"),
        ("https://me:se/cr@et@host/m.pt2", "https://host/m.pt2"),
        ("https://secret@host/m.pt2", "https://host/m.pt2"),
        ("https://host:8000/a@b/m.pt2", "https://host:8000/a@b/m.pt2"),
        ("https://host/m.pt2?who=a@b:secret", "https://host/m.pt2"),
        ("s3://key:secret@bucket/m.pt2", "s3://bucket/m.pt2"),
        ("hf://gpt2@main/m.pt2", "hf://gpt2@main/m.pt2"),
    ],
)
def test_a_url_prints_without_credentials(whole, shown):
    url = path_or_url(whole)

    assert (f"{url}", url.whole) == (shown, whole)


@pytest.mark.parametrize("path", ["model.pt2", "C:\\a\\m.pt2", "a/https://m.pt2", "file://m.pt2"])
def test_a_path_is_no_url(path):
    assert not isinstance(path_or_url(path), Url)


def run_without_fsspec(*arguments):
    script = (
        "import sys; sys.modules['fsspec'] = None; "
        "from treespec_lsp.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_without_the_extra_it_says_what_to_install():
    done = run_without_fsspec("signature", "https://me:secret@models.invalid/m.pt2")

    assert done.returncode == 2
    assert done.stderr.startswith("error: https://models.invalid/m.pt2: ")
    assert "treespec-lsp[remote]" in done.stderr


def test_a_url_in_a_file_or_in_the_settings_is_not_opened(write, tmp_path, monkeypatch):
    description = json.loads((CORPUS / "hf_dynamo/export.json").read_bytes())
    description["components"]["model"]["file"] = "https://models.invalid/m.pt2"
    write("export.json", json.dumps(description))
    write("treespec.toml", 'known-types = ["*"]\nmodels.m.path = "https://models.invalid/m.pt2"')
    monkeypatch.chdir(tmp_path)

    for arguments in (["check", "--rules=unimportable-name=off"], ["signature", "export.json"]):
        done = run_without_fsspec(*arguments)
        assert (done.returncode, "remote" in done.stderr) == (0, False)
