"""A language client for tests. It shares no code with the server, and works in plain JSON."""

import itertools
import json
import os
import re
import subprocess
import sys
import threading
import time

TIMEOUT = 30
SERVER = [sys.executable, "-m", "treespec_lsp", "server", "--stdio"]

RICH = {
    "textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "publishDiagnostics": {"relatedInformation": True, "codeDescriptionSupport": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "completion": {"completionItem": {"snippetSupport": True}},
        "definition": {"linkSupport": True},
        "typeDefinition": {"linkSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "source"]}},
            "isPreferredSupport": True,
        },
    },
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create"]},
        "didChangeWatchedFiles": {"dynamicRegistration": True},
    },
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
}
PULLING = {
    "textDocument": {**RICH["textDocument"], "diagnostic": {}},
    "workspace": {**RICH["workspace"], "diagnostics": {"refreshSupport": True}},
    "window": RICH["window"],
}

_BREAK = re.compile(r"\r\n|\r|\n")
_DRIVE = re.compile(rb"(?<=file:///)[a-z]:")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def position(text, offset, encoding="utf-16"):
    codec, width = _CODECS[encoding]
    lines = _BREAK.split(text[:offset])
    return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // width}


def offset(text, at, encoding="utf-16"):
    codec, width = _CODECS[encoding]
    start = [0, *(found.end() for found in _BREAK.finditer(text))][at["line"]]
    return start + len(text[start:].encode(codec)[: at["character"] * width].decode(codec))


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Client:
    """Keeps its own copy of each document, and every message that the server sends."""

    def __init__(self, reader, writer, process=None):
        self.process = process
        self.texts, self.versions = {}, {}
        self.encoding = "utf-16"
        self.inbox = []
        self._writer = writer
        self._ids = itertools.count(1)
        self._arrival = threading.Condition()
        self._writing = threading.Lock()
        threading.Thread(target=self._read, args=(reader,), daemon=True).start()

    @classmethod
    def spawn(cls, command=SERVER, stderr=subprocess.DEVNULL, **options):
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, **options)
        return cls(process.stdout, process.stdin, process)

    @classmethod
    def in_thread(cls):
        """The same server without the second that a new process takes to import lsprotocol."""
        from treespec_lsp.lsp import serve

        (server_in, client_out), (client_in, server_out) = os.pipe(), os.pipe()

        def run():
            with open(server_in, "rb") as reader, open(server_out, "wb") as writer:
                serve(reader, writer)

        threading.Thread(target=run, daemon=True).start()
        return cls(open(client_in, "rb"), open(client_out, "wb"))

    def initialize(self, *folders, capabilities=RICH, options=None, encoding=None):
        if encoding:
            capabilities = {**capabilities, "general": {"positionEncodings": [encoding]}}
        params = {
            "processId": None,
            "rootUri": None,
            "workspaceFolders": [{"uri": each.as_uri(), "name": each.name} for each in folders],
            "capabilities": capabilities,
            "initializationOptions": options,
        }
        self.capabilities = self.request("initialize", params)["capabilities"]
        self.encoding = self.capabilities.get("positionEncoding", "utf-16")
        self.notify("initialized", {})
        return self

    def close(self):
        self._writer.close()
        if self.process:
            try:
                self.process.wait(TIMEOUT)
            finally:
                self.process.kill()

    def write(self, data):
        with self._writing:
            self._writer.write(data)
            self._writer.flush()

    def send_bytes(self, body):
        self.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode())

    def notify(self, method, params=None):
        self.send(method=method, **({} if params is None else {"params": params}))

    def start(self, method, params=None):
        number = next(self._ids)
        self.send(id=number, method=method, **({} if params is None else {"params": params}))
        return number

    def finish(self, number):
        answer = self.take(lambda each: "method" not in each and each["id"] == number)
        if "error" in answer:
            raise ResponseError(answer["error"])
        return answer["result"]

    def request(self, method, params=None):
        return self.finish(self.start(method, params))

    def take(self, is_wanted):
        """Wait for a message, and take it out of the inbox."""
        deadline = time.monotonic() + TIMEOUT
        with self._arrival:
            while True:
                for number, message in enumerate(self.inbox):
                    if is_wanted(message):
                        return self.inbox.pop(number)
                assert self._arrival.wait(deadline - time.monotonic()), self.inbox

    def sent(self, method):
        """The parameters of each such message so far."""
        return [each.get("params") for each in list(self.inbox) if each.get("method") == method]

    def next(self, method):
        return self.take(lambda each: each.get("method") == method).get("params")

    def open(self, path, text=None, language="json"):
        uri = path if isinstance(path, str) else path.as_uri()
        text = path.read_text("utf-8") if text is None else text
        self.texts[uri], self.versions[uri] = text, 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return uri

    def edit(self, uri, start, end, new):
        change = {"range": self.range(uri, start, end), "text": new}
        self.change(uri, self.texts[uri][:start] + new + self.texts[uri][end:], [change])

    def replace(self, uri, old, new):
        start = self.texts[uri].index(old)
        self.edit(uri, start, start + len(old), new)

    def change(self, uri, text, changes=None):
        self.texts[uri] = text
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        changes = [{"text": text}] if changes is None else changes
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def range(self, uri, start, end):
        text = self.texts[uri]
        return {
            "start": position(text, start, self.encoding),
            "end": position(text, end, self.encoding),
        }

    def marked(self, uri, marked_range, text=None):
        """The text that a range covers."""
        text = self.texts[uri] if text is None else text
        start, end = (offset(text, marked_range[each], self.encoding) for each in ("start", "end"))
        return text[start:end]

    def at(self, uri, word):
        """The parameters of a request at the start of the first `word`."""
        where = position(self.texts[uri], self.texts[uri].index(word), self.encoding)
        return {"textDocument": {"uri": uri}, "position": where}

    def ask(self, feature, uri, **params):
        return self.request(f"textDocument/{feature}", {"textDocument": {"uri": uri}, **params})

    def hover(self, uri, word):
        found = self.request("textDocument/hover", self.at(uri, word))
        return found and found["contents"]["value"]

    def pull(self, uri):
        return self.ask("diagnostic", uri)["items"]

    def pushed(self, uri):
        """The next diagnostics that are pushed for the document's present version."""

        def is_wanted(message):
            params = message.get("params") or {}
            is_push = message.get("method") == "textDocument/publishDiagnostics"
            return is_push and (params["uri"], params.get("version")) == (uri, self.versions[uri])

        return self.take(is_wanted)["params"]["diagnostics"]

    def applied(self, text, edits):
        """`text` after a list of text edits."""
        spans = [
            (*(offset(text, edit["range"][end], self.encoding) for end in ("start", "end")), number)
            for number, edit in enumerate(edits)
        ]
        for start, end, number in sorted(spans, reverse=True):
            text = text[:start] + edits[number]["newText"] + text[end:]
        return text

    def _read(self, reader):
        with reader:
            while header := reader.readline():
                assert header.startswith(b"Content-Length: "), header
                while reader.readline().strip():
                    pass
                body = reader.read(int(header.split()[1]))
                # To an editor, `c:` and `C:` are one drive. `Path.as_uri` gives the latter.
                message = json.loads(_DRIVE.sub(lambda drive: drive[0].upper(), body))
                if "method" in message and "id" in message:
                    self._accept(message)
                with self._arrival:
                    self.inbox.append(message)
                    self._arrival.notify_all()

    def _accept(self, request):
        results = {
            "workspace/applyEdit": {"applied": True},
            "window/showDocument": {"success": True},
        }
        if not self._writer.closed:
            self.send(id=request["id"], result=results.get(request["method"]))
