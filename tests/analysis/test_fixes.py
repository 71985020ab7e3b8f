import json

import pytest

from tests.building import LEAF, dict_of, litdata_index, native_spec, node, torch_spec, tuple_of
from treespec_lsp import Config
from treespec_lsp.analysis.fixes import fixed_text
from treespec_lsp.formats.texts import read_text
from treespec_lsp.project_cache.project import Project

ROOT = dict_of(a=LEAF, b=tuple_of(LEAF))
GOOD = torch_spec(ROOT)
KEYS = '"[\\"a\\", \\"b\\"]"'


def fixed(text, path="spec.treespec"):
    return fixed_text(read_text(path, text), Project(Config()))[0]


@pytest.mark.parametrize(
    "broken",
    [
        GOOD.replace("[]}]}", "[]},]}"),
        GOOD.replace('"null"', "null"),
        GOOD.replace('"null"', '"None"'),
        GOOD.replace(KEYS, '["a", "b"]'),
        GOOD.replace(KEYS, "\"['a', 'b']\""),
        GOOD.replace(KEYS, json.dumps(KEYS)),
        GOOD.replace("children_spec", "children_specs"),
        GOOD.replace(', "children_spec": []', ""),
        GOOD.replace('"context": null', '"context": "null"'),
        GOOD.replace("[1, ", '["1", '),
        json.dumps(GOOD.replace('"null"', "null")),
    ],
)
def test_safe_fixes_give_the_producers_text_bare_and_inside_a_string(broken):
    index = litdata_index(ROOT, ["int", "int"])

    assert fixed(broken) == GOOD
    assert fixed(index.replace(json.dumps(GOOD), json.dumps(broken)), "index.json") == index


def test_pythons_own_escapes_keep_their_characters():
    keys = ["price\xa0eur", "it's", "a\x01\U000e0001\\"]

    def spec(context):
        return torch_spec(node("builtins.dict", context, LEAF, LEAF, LEAF))

    assert fixed(spec(repr(keys))) == spec(json.dumps(keys))


def test_a_native_context_in_torchs_encoding_is_decoded():
    def spec(keys, nothing):
        return native_spec(node("builtins.dict", keys, node("builtins.list", nothing)))

    assert fixed(spec('["a"]', "null")) == spec(["a"], None)


@pytest.mark.parametrize(
    "broken",
    [
        GOOD.replace('\\"b\\"', '\\"a\\"'),
        GOOD.replace(f'"context": {KEYS}, ', ""),
        GOOD.replace('"context": null', '"context": "kept"'),
        GOOD.replace("[1, ", "[2, "),
        GOOD + " // kept",
        GOOD.replace('"type": null', '"dtype": "float32"'),
        GOOD.replace('"context": "null"', '"comment": "kept"'),
        GOOD.replace('"children_spec": []', f'"kids": [{json.dumps(LEAF)}]'),
        GOOD[:-9],
    ],
)
def test_what_would_take_a_guess_or_lose_text_is_left(broken):
    assert fixed(broken) == broken
