"""Why `connection` replaces parts of pygls. When one of these fails, that part can go."""

import io
import json
import threading

import pytest
from cattrs import BaseValidationError
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.io_ import StdoutWriter, run
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

START = {"line": 0, "character": 0}


def answers_of_pygls(message, header=b"Content-Length"):
    protocol, output = LanguageServer("plain", "0").protocol, io.BytesIO()
    protocol.set_writer(StdoutWriter(output))
    body = json.dumps({"jsonrpc": "2.0", "id": 1, **message}).encode()
    run(threading.Event(), io.BytesIO(b"%b: %d\r\n\r\n%b" % (header, len(body), body)), protocol)
    return output.getvalue().count(b'"id": 1')


def test_its_documents_break_lines_inside_json_strings():
    assert len(TextDocument("file:///a.json", '"a\u2028b"').lines) == 2


def test_it_takes_one_spelling_of_a_header():
    assert answers_of_pygls({"method": "shutdown"}) == 1
    assert answers_of_pygls({"method": "shutdown"}, b"content-length") == 0


def test_it_leaves_a_malformed_request_unanswered():
    assert answers_of_pygls({"method": "textDocument/hover", "params": {}}) == 0


@pytest.mark.parametrize(
    ("record", "given"),
    [
        (lsp.ClientSymbolKindOptions, {"valueSet": [99]}),
        (lsp.Diagnostic, {"range": {"start": START, "end": START}, "message": "", "tags": [7]}),
    ],
)
def test_lsprotocol_rejects_values_that_are_newer_than_it(record, given):
    with pytest.raises(BaseValidationError):
        converters.get_converter().structure(given, record)
