"""The server as an editor meets it: a process on standard input and output."""

import subprocess
import sys

import pytest

from tests.building import LEAF, torch_spec
from tests.features.marked import batch
from tests.lsp import probe
from tests.lsp.client import SERVER, TIMEOUT, Client, ResponseError
from tests.platforms import needs_resource_limits
from treespec_lsp.lsp.handlers.private import PROTOCOL_VERSION


@pytest.fixture
def spawn():
    clients = []

    def spawn(*arguments, **options):
        clients.append(Client.spawn(*arguments, **options))
        return clients[-1]

    yield spawn
    for client in clients:
        client.close()


def test_open_edit_hover_shutdown_and_no_module_is_run(spawn, project):
    with (project / "shop.py").open("a", encoding="utf-8") as module:
        module.write(f"open({str(project / 'ran')!r}, 'w')\n")
    (project / "treespec.toml").write_text('known-types = ["shop.Declared"]')
    client = spawn(cwd=project).initialize(project)
    uri = client.open(project / "spec.json", torch_spec(batch("shop.Bacth")))
    (found,) = client.pushed(uri) or client.pushed(uri)  # A busy machine may answer in two steps.
    assert (found["code"], client.marked(uri, found["range"])) == (
        "unregistered-type",
        "shop.Bacth",
    )
    client.replace(uri, "Bacth", "Batch")
    assert client.pushed(uri) == []
    assert "shop.Batch(tokens=*, mask={'pos': *})" in client.hover(uri, "shop.Batch")
    assert client.request("shutdown") is None
    client.notify("exit")
    assert client.process.wait(TIMEOUT) == 0
    assert not (project / "ran").exists()


@pytest.mark.parametrize("leave", [lambda client: client.notify("exit"), Client.close])
def test_prints_go_to_the_log_and_leaving_waits_for_no_work(spawn, project, leave):
    client = spawn(probe.COMMAND, stderr=subprocess.PIPE).initialize(project)
    uri = client.open(project / "spec.json", torch_spec(LEAF))
    assert client.pushed(uri) == []
    client.start("test/hang", {"uri": uri})
    assert client.request("test/chatter") is None
    leave(client)
    assert client.process.wait(TIMEOUT) == 1
    with client.process.stderr as log:
        assert b"from print\nfrom a library\n" in log.read()


def test_a_refusal_is_logged_without_a_traceback_and_a_crash_with_one(spawn, project):
    client = spawn(probe.COMMAND, stderr=subprocess.PIPE).initialize(project)
    uri = client.open(project / "spec.json", torch_spec(LEAF))
    params = {"protocol": PROTOCOL_VERSION, "uri": uri, "oldUri": (project / "gone.pt2").as_uri()}
    with pytest.raises(ResponseError, match=r"The old file gone\.pt2 cannot be compared"):
        client.request("treespec/compare", params)
    with pytest.raises(ResponseError, match="ZeroDivisionError"):
        client.request("test/fail", {"uri": uri})
    client.close()

    with client.process.stderr as log:
        before, _, after = log.read().partition(b"test/fail failed")
    assert b"cannot be compared" in before
    assert (before.count(b"Traceback"), after.count(b"Traceback")) == (0, 1)


@needs_resource_limits
def test_hundreds_of_open_documents_get_diagnostics_under_a_memory_cap(spawn, project):
    import resource

    client = spawn([*SERVER, "--clientProcessId=1"])
    resource.prlimit(client.process.pid, resource.RLIMIT_AS, (4 << 30, 4 << 30))
    client.initialize(project)
    uris = [client.open(project / f"{each}.json", torch_spec(LEAF) + "!") for each in range(550)]
    assert [len(client.pushed(uri)) for uri in uris] == [1] * 550


def test_the_other_commands_do_not_import_the_protocol():
    code = (
        "import sys, treespec_lsp.cli.commands.server, treespec_lsp.cli.commands.check;"
        "import treespec_lsp.features.hover;"
        "sys.exit(bool({'pygls', 'lsprotocol'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
