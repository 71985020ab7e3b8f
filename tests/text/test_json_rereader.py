"""Reading a version with the help of the last one gives what reading it afresh gives."""

import json
import random

import pytest

from tests.building import LEAF, dict_of, list_of, torch_spec, tuple_of
from tests.lsp.soak import random_edit
from treespec_lsp.text import json_reader, json_rereader
from treespec_lsp.text.json_reader import read_json
from treespec_lsp.text.json_rereader import Rereader


def outline(value):
    return value and (value.key, value.key_span, value.span, list(map(outline, value.items)))


@pytest.mark.parametrize("seed", range(3))
def test_rereading_equals_reading(seed, monkeypatch):
    for module in (json_reader, json_rereader):
        monkeypatch.setattr(module, "WINDOW", 150)
    choose, reread = random.Random(seed), Rereader()
    children = [LEAF, dict_of(a=LEAF), tuple_of(LEAF, LEAF), dict_of(b=tuple_of(LEAF, LEAF))]
    text = original = torch_spec(list_of(*choose.choices(children, k=8)))
    for _ in range(100):
        start, end, new = random_edit(choose, text, original)
        text = text[:start] + new + text[end:]
        ours, fresh = reread(text), read_json(text)
        assert (ours.errors, ours.damage) == (fresh.errors, fresh.damage)
        assert json.dumps(ours.root and ours.root.data) == json.dumps(
            fresh.root and fresh.root.data
        )
        assert outline(ours.root) == outline(fresh.root)


def test_only_the_touched_container_is_scanned_again():
    reread, text = Rereader(), json.dumps([{"n": number} for number in range(5000)])
    before, after = reread(text).root.data, reread(text.replace("2500", "-2500")).root.data
    assert [new for old, new in zip(before, after, strict=True) if old is not new] == [{"n": -2500}]
