"""The base protocol, the life cycle, and the order in which work is done."""

import gc
import json
import weakref

import pytest

from tests.building import LEAF, dict_of, torch_spec
from tests.lsp.client import PULLING, ResponseError
from tests.lsp.soak import soak
from treespec_lsp.lsp.protocol import connection
from treespec_lsp.lsp.state import documents

SPEC = torch_spec(dict_of(key=LEAF))
PARSE_ERROR, INVALID_REQUEST, NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
INTERNAL, NOT_INITIALIZED, CANCELLED = -32603, -32002, -32800


def code_of(request, *arguments):
    with pytest.raises(ResponseError) as caught:
        request(*arguments)
    return caught.value.code


def test_requests_before_initialize_and_after_shutdown_are_refused(connect, project):
    client = connect()
    assert code_of(client.request, "shutdown") == NOT_INITIALIZED
    uri = client.open(project / "early.json", SPEC)
    client.initialize(project)
    assert client.hover(uri, "key") is None
    assert code_of(client.initialize, project) == INVALID_REQUEST
    client.request("shutdown")
    assert code_of(client.hover, uri, "key") == INVALID_REQUEST
    assert code_of(client.request, "shutdown") == INVALID_REQUEST


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("textDocument/hover", None, INVALID_PARAMS),
        ("textDocument/hover", [1], INVALID_PARAMS),
        ("textDocument/hover", {"textDocument": {"uri": "a:b"}}, INVALID_PARAMS),
        ("workspace/executeCommand", {"command": "treespec.runAction"}, INVALID_PARAMS),
        ("textDocument/rename", {}, NOT_FOUND),
        ("initialized", {}, NOT_FOUND),
        ("$/unknown", None, NOT_FOUND),
        (7, None, INVALID_REQUEST),
    ],
)
def test_a_bad_request_gets_an_error(client, method, params, code):
    assert code_of(client.request, method, params) == code


def test_bad_messages_leave_the_server_working(client, project):
    for body, code in [(b"{", PARSE_ERROR), (b"", PARSE_ERROR), (b"[]", INVALID_REQUEST)]:
        client.send_bytes(body)
        assert code_of(client.finish, None) == code
    client.notify("textDocument/didOpen", {"textDocument": 3})
    client.notify("$/unknown")
    client.notify("$/cancelRequest", {"id": 999})
    client.send(id="never asked", result=None)
    client.notify(
        "workspace/didChangeConfiguration", {"settings": {"jsonrpc": "2.0", "treespec": 3}}
    )
    assert "leaf 0" in client.hover(client.open(project / "spec.json", SPEC), "key")


def test_headers_come_in_any_case_and_order(connect):
    client, body = connect(), b'{"jsonrpc": "2.0", "id": "x", "method": "shutdown"}'
    client.write(
        b"content-type: a/b; charset=utf-8\r\ncontent-length:%d\r\n\r\n%b" % (len(body), body)
    )
    assert code_of(client.finish, "x") == NOT_INITIALIZED


def test_capabilities_from_a_later_protocol_are_ignored(connect):
    capabilities = {
        "general": {"positionEncodings": ["utf-64", "utf-32"]},
        "textDocument": {"documentSymbol": {"symbolKind": {"valueSet": [99]}}, "hover": None},
    }
    assert connect().initialize(capabilities=capabilities, options=[]).encoding == "utf-32"


def test_a_long_analysis_blocks_no_other_document_and_can_be_cancelled(client, project, gate):
    held = gate(documents, "read_buffer", lambda path, text: "slow" in path.rpartition("/")[2])
    slow = client.open(project / "slow.json", SPEC)
    held.wait_until_reached()
    waiting = client.start("textDocument/hover", client.at(slow, "key"))
    assert "leaf 0" in client.hover(client.open(project / "quick.json", SPEC), "key")
    client.notify("$/cancelRequest", {"id": waiting})
    assert code_of(client.finish, waiting) == CANCELLED
    held.open()
    assert "leaf 0" in client.hover(slow, "key")


def test_a_failed_analysis_is_logged(client, project, monkeypatch, caplog):
    monkeypatch.setattr(documents, "analyse", lambda *arguments, **options: 1 / 0)
    uri = client.open(project / "spec.json", SPEC)
    assert code_of(client.hover, uri, "key") == INTERNAL
    client.request("shutdown")
    (record,) = (each for each in caplog.records if each.message == "background work failed")
    assert record.exc_info[0] is ZeroDivisionError


def test_a_burst_is_analysed_once_and_nothing_stale_is_published(client, project, gate):
    held = gate(documents, "read_buffer")
    uri = client.open(project / "spec.json", SPEC + "!")
    held.wait_until_reached()
    for _ in range(30):
        client.replace(uri, "key", "keyy")
    client.replace(uri, "!", "")
    client.request("test/text", {"uri": uri})
    held.open()
    assert client.pushed(uri) == []
    assert client.sent("textDocument/publishDiagnostics") == []
    assert [text for _, text in held.calls] == [SPEC + "!", client.texts[uri]]


def test_a_burst_of_pulls_is_answered_by_one_analysis(connect, project, gate):
    held, client = (
        gate(documents, "read_buffer"),
        connect().initialize(project, capabilities=PULLING),
    )
    uri, pulls = client.open(project / "spec.json", SPEC + "!"), []
    for old, new in [*[("key", "keyy")] * 30, ("!", "")]:
        client.replace(uri, old, new)
        pulls.append(client.start("textDocument/diagnostic", {"textDocument": {"uri": uri}}))
        held.wait_until_reached()
    client.request("test/text", {"uri": uri})
    held.open()
    assert [client.finish(pull)["items"] for pull in pulls] == [[]] * 31
    assert len(held.calls) == 2


def test_a_request_is_answered_on_the_text_that_it_was_sent_for(client, project):
    uri = client.open(project / "spec.json", SPEC)
    asked = client.start("textDocument/hover", client.at(uri, "key"))
    client.change(uri, "")
    assert "['key']" in client.finish(asked)["contents"]["value"]


def test_shutdown_answers_every_earlier_request(client, project, gate, monkeypatch):
    monkeypatch.setattr(connection, "_SECONDS_TO_FINISH", 0.05)
    gate(documents, "read_buffer")
    waiting = client.start(
        "textDocument/hover", client.at(client.open(project / "a.json", SPEC), "key")
    )
    client.request("shutdown")
    assert [each["error"]["code"] for each in client.inbox if each.get("id") == waiting] == [
        CANCELLED
    ]


def test_editing_leaves_nothing_behind(connect, project):
    client = connect().initialize(project, capabilities=PULLING)
    uri = client.open(project / "spec.json", SPEC)

    def objects_after(edits):
        for number in range(edits):
            client.change(uri, SPEC.replace("key", json.dumps(number)))
            client.pull(uri)
        return len(gc.get_objects())

    objects_after(5)
    gc.disable()  # A cycle would hold a whole text until the next collection.
    try:
        assert -objects_after(5) + objects_after(200) < 150
    finally:
        gc.enable()


@pytest.mark.parametrize("mishap", ["failure", "cancellation"])
def test_a_request_that_goes_wrong_holds_no_old_text(connect, project, gate, mishap, caplog):
    caplog.set_level("CRITICAL", "treespec_lsp")  # A captured record would hold the error.
    held = gate(documents, "analyse")
    client = connect().initialize(project, capabilities=PULLING)
    uri = client.open(project / "spec.json", SPEC)
    gc.disable()
    try:
        request = client.start("test/fail", {"uri": uri})
        held.wait_until_reached()
        old = weakref.ref(held.calls.pop()[0])
        if mishap == "cancellation":
            client.notify("$/cancelRequest", {"id": request})
            client.request("test/text", {"uri": uri})
        held.open()
        assert code_of(client.finish, request) == (INTERNAL if mishap == "failure" else CANCELLED)
        client.replace(uri, "key", "other")
        assert "leaf 0" in client.hover(uri, "other")
        assert old() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_short_soak(connect, project, encoding):
    client = connect().initialize(project, capabilities=PULLING, encoding=encoding)
    assert len(list(soak(client, project, 30, seed=encoding))) == 30
