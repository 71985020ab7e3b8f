"""Random editing, after each step of which the server has to agree with a fresh check."""

import json
import random

import pytest

from tests.building import LEAF, dict_of, node, tuple_of
from tests.features.marked import SHOP, batch
from tests.lsp.client import ResponseError, offset, position
from treespec_lsp import Config
from treespec_lsp.checker import CheckOutcome
from treespec_lsp.project_cache.project import Project
from treespec_lsp.selection.paths import SelectedFile
from treespec_lsp.text.inert import inert

_KEYS = json.dumps(["😀", "é\u2028", "日本\u0085"], ensure_ascii=False)
_ROOT = tuple_of(node("builtins.dict", _KEYS, LEAF, batch(), batch("shop.😀")), dict_of(a=LEAF))
_PIECES = [
    *'"\\,:[]{} \n\r\tx1',
    *["😀", "é", "日本", "\u2028", "\u0085", "\f", "\r\n", "𝔸😀", "null", json.dumps(LEAF)],  # noqa: RUF001
]
_FEATURES = ["hover", "completion", "definition", "documentSymbol", "foldingRange"]


def random_edit(choose, text, original):
    """The start and end of a range, and its new text. Now and then `original` comes back."""
    if choose.random() < 0.15:
        return 0, len(text), original
    start = choose.randint(0, len(text))
    end = min(start + choose.choice([0, 0, 0, 1, 1, 3, 40]), len(text))
    # No position lies between CR and LF.
    start, end = (
        at - text.endswith("\r\n", 0, at + 1) * (0 < at < len(text)) for at in (start, end)
    )
    return start, end, "".join(choose.choices(_PIECES, k=choose.choice([0, 1, 1, 2])))


def soak(client, root, edits, seed=0):
    """Yields after each edit. The server has to have the requests of `probe`."""
    (root / "shop.py").write_bytes(SHOP.encode())
    choose, path = random.Random(seed), root / "spec.treespec"
    project = Project(Config(root=root))
    originals = [json.dumps([1, _ROOT], ensure_ascii=False, indent=each) for each in (None, 1)]
    originals.append(originals[1].replace("\n", "\r\n"))
    uri = client.open(path, originals[0], "treespec")
    if not client.pull(uri):  # A busy machine answers before it knows the types.
        client.next("workspace/diagnostic/refresh")
    for number in range(edits):
        text, changes = client.texts[uri], []
        for _ in range(choose.choice([1, 1, 2])):
            start, end, new = random_edit(choose, text, choose.choice(originals))
            first, last = (position(text, at, client.encoding) for at in (start, end))
            changes.append({"range": {"start": first, "end": last}, "text": new})
            text = text[:start] + new + text[end:]
        client.change(uri, text, changes)
        assert client.request("test/text", {"uri": uri}) == text
        if number % 50 == 0:
            with pytest.raises(ResponseError, match="ZeroDivisionError"):
                client.request("test/fail", {"uri": uri})
        client.ask(choose.choice(_FEATURES), uri, position=first)
        path.write_bytes(text.encode())
        ours, fresh = as_checked(client, uri, client.pull(uri)), checked(path, project)
        assert ours == fresh, (number, text, ours, fresh)
        client.inbox.clear()
        yield number


def checked(path, project):
    """What the command finds, in the terms of `as_checked`."""
    outcome = CheckOutcome()
    outcome.add(SelectedFile(str(path), True, project).documents(), project)
    return [
        (
            each.rule,
            each.severity,
            inert(each.message),
            each.help and inert(each.help),
            tuple(each.start),
            tuple(each.end),
        )
        for each in outcome.report.diagnostics
    ]


def as_checked(client, uri, items):
    text = client.texts[uri]

    def place(at):
        in_code_points = position(text, offset(text, at, client.encoding), "utf-32")
        return in_code_points["line"] + 1, in_code_points["character"] + 1

    return [
        (
            item["code"],
            {1: "error", 2: "warning"}[item["severity"]],
            item["message"].partition("\nhelp: ")[0],
            item["message"].partition("\nhelp: ")[2] or None,
            place(item["range"]["start"]),
            place(item["range"]["end"]),
        )
        for item in items
    ]
