import threading

import pytest

from tests.features.marked import SHOP
from tests.lsp import probe
from tests.lsp.client import TIMEOUT, Client
from treespec_lsp.lsp import lifecycle
from treespec_lsp.lsp.state import session


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "a projéct"
    root.mkdir()
    (root / "shop.py").write_bytes(SHOP.encode())
    return root


@pytest.fixture
def connect(monkeypatch):
    """Starts a server in a thread of this process, and gives a client that has yet to speak."""
    monkeypatch.setattr(lifecycle, "HANDLERS", (*lifecycle.HANDLERS, probe))
    monkeypatch.setattr(session, "QUIET_SECONDS", 0.01)
    # On a busy machine, a test must not meet an answer that was given without the types.
    monkeypatch.setattr("treespec_lsp.lsp.state.index.INDEX_TIMEOUT_SECONDS", TIMEOUT)
    clients = []

    def connect():
        clients.append(Client.in_thread())
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def client(connect, project):
    return connect().initialize(project)


class Gate:
    """Holds each chosen call of a function until `open`, and records its arguments."""

    def __init__(self):
        self.calls = []
        self._reached, self._opened = threading.Event(), threading.Event()
        self.open = self._opened.set

    def wait_until_reached(self):
        assert self._reached.wait(TIMEOUT)

    def before(self, function, is_chosen):
        def gated(*arguments, **options):
            if is_chosen(*arguments):
                self.calls.append(arguments)
                self._reached.set()
                assert self._opened.wait(TIMEOUT)
            return function(*arguments, **options)

        return gated


@pytest.fixture
def gate(monkeypatch):
    gates = []

    def gate(owner, name, is_chosen=lambda *arguments: True):
        gates.append(Gate())
        monkeypatch.setattr(owner, name, gates[-1].before(getattr(owner, name), is_chosen))
        return gates[-1]

    yield gate
    for each in gates:
        each.open()
