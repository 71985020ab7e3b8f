"""The server as an editor meets it: a process on standard input and output."""

import resource
import subprocess
import sys

import pytest

from tests.building import LEAF, torch_spec
from tests.features.marked import batch
from tests.lsp import probe
from tests.lsp.client import SERVER, TIMEOUT, Client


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
    with (project / "shop.py").open("a") as module:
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


def test_hundreds_of_open_documents_get_diagnostics_under_a_memory_cap(spawn, project):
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
