"""A value nested past Python's recursion limit, wherever it stands, stops no command."""

import json

import pytest

from tests.building import LEAF, call, litdata_index, native_spec, node, torch_spec

DEEP = "[" * 1100 + "]" * 1100
HOLE = "DEEP"


def tagged(value):
    return {"_t": "obj", "p": "shop:Cache", "s": {"a": value}}


CONTEXTS = {
    "builtins.dict": [HOLE],
    "builtins.list": HOLE,
    "collections.deque": HOLE,
    "collections.namedtuple": {"fields": HOLE, "name": HOLE},
    "collections.defaultdict": {"default_factory": HOLE, "keys": HOLE},
    "shop.Opaque": HOLE,
    "shop.Record": {"fields": [], "meta": {"a": HOLE}},
    "shop:Cache": tagged({"_t": "items", "v": [[HOLE, {"_t": HOLE}]]}),
}
TEXTS = [
    *(native_spec(node(name, context)) for name, context in CONTEXTS.items()),
    *(torch_spec(node(name, json.dumps(context))) for name, context in CONTEXTS.items()),
    torch_spec(node("builtins.dict", HOLE)),
    torch_spec({**LEAF, "type": HOLE}),
    torch_spec({**LEAF, "more": HOLE}),
    json.dumps([HOLE, LEAF]),
    litdata_index(call(LEAF), HOLE),
]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_every_command_ends_by_itself(treespec, write, text):
    for name, deep in {"a.json": DEEP, "b.json": DEEP.replace("[]", "[1]")}.items():
        write(name, text.replace(f'\\"{HOLE}\\"', deep).replace(f'"{HOLE}"', deep))

    for command in (
        "check",
        "show a.json --output-format=json",
        "diff a.json b.json",
        "convert a.json --to native",
        "convert a.json --to torch",
        "format --check",
        "check --fix",
    ):
        outcome = treespec(*command.split())
        assert outcome.out or outcome.err, command
