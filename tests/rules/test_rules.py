import json

import pytest

from tests.building import (
    LEAF,
    analyses,
    diagnostics,
    dict_of,
    faults,
    list_of,
    litdata_index,
    native_spec,
    node,
    torch_spec,
    tuple_of,
)
from treespec_lsp.text.inert import inert


def keyed(keys, children):
    return node("builtins.dict", keys, *[LEAF] * children)


def graph(state, children):
    context = {"_t": "obj", "p": "shop:Cache", "s": state}
    return node("shop:Cache", json.dumps(context), *[LEAF] * children)


def tensor(index):
    return {"_t": "tensor", "i": index}


def factory(**changes):
    context = {"default_factory_module": "builtins", "default_factory_name": "list"}
    return node("collections.defaultdict", context | {"dict_context": ["a"]} | changes, LEAF)


# Each node, the rule that it breaks, and the text to be marked as it reads in a bare file.
FAULTY_NODES = [
    (keyed('["é😀", "b", "b"]', 3), "duplicate-key", "b"),
    (keyed("[1, true]", 2), "duplicate-key", "true"),
    (keyed("[0, [1, 2]]", 2), "unhashable-key", "[1, 2]"),
    (keyed("[1, 2]", 3), "child-count-mismatch", "[1, 2]"),
    (keyed("[1 2]", 2), "invalid-context", "2"),
    (keyed("7", 0), "invalid-context", "7"),
    (keyed([1], 1), "invalid-context", "[1]"),
    (keyed('[{"__enum__": true, "fqn": 3, "name": "A"}]', 1), "invalid-context", "3"),
    (node("builtins.tuple", None), "invalid-context", "null"),
    (node("builtins.list", "None"), "invalid-context", "None"),
    (node("collections.deque", "1", LEAF, LEAF), "child-count-mismatch", "1"),
    (node("collections.deque", "-1"), "invalid-context", "-1"),
    (node("collections.namedtuple", 4), "invalid-context", "4"),
    (factory(dict_context=[[7]]), "unhashable-key", "[7]"),
    (factory(default_factory_name=5), "invalid-context", "5"),
    (graph({"a": tensor(0), "b": tensor(5)}, 2), "invalid-context", "5"),
    (graph({"a": tensor(0), "b": tensor(-1)}, 2), "invalid-context", "-1"),
    (graph({"a": tensor(1), "b": [tensor(1)]}, 2), "invalid-context", "1"),
    (graph({"a": {"_t": "tnsor", "i": 0}}, 1), "invalid-context", "tnsor"),
    (graph({"a": {"_t": "dtype", "n": "float33"}}, 0), "invalid-context", "float33"),
    (graph({"a": {"_t": "device", "s": "cuda:x"}}, 0), "invalid-context", "cuda:x"),
    (graph({"a": {"_t": "device"}}, 0), "invalid-context", "device"),
    ({"type": None, "context": None, "children_specs": []}, "schema-violation", "children_specs"),
    ({**LEAF, "context": 9}, "schema-violation", "9"),
    ({**LEAF, "type": 3}, "schema-violation", "3"),
    ({**LEAF, "children_spec": [LEAF]}, "schema-violation", "null"),
    (17, "schema-violation", "17"),
]


@pytest.mark.parametrize(("faulty", "rule", "marked"), FAULTY_NODES)
def test_one_fault_is_marked_exactly_at_every_level_of_escaping(faulty, rule, marked):
    root = dict_of({"😀": LEAF, "batch": tuple_of(LEAF, faulty)})
    bare = torch_spec(root)
    mlir = bare.replace("\\", "\\\\").replace('"', "\\22")
    escaped = bare.replace("\\", "\\\\").replace('"', '\\"')

    for path, text in {
        "bare.json": bare,
        "other.json": json.dumps({"é": [{"spec": bare}]}, ensure_ascii=False),
        "model.mlir": f'attributes {{torch.return_schema = "{mlir}"}}',
        "raw.cpp": f'out_spec_ = R"({bare[:70]})"\n    R"({bare[70:]})";',
        "escaped.cpp": f'out_spec_ = "{escaped}";',
    }.items():
        assert faults(text, path) == [(rule, marked)], path
        assert diagnostics(text, path)[0].key_path == "['batch'][1]"


@pytest.mark.parametrize(
    ("root", "rule", "marked"),
    [
        (node("builtins.dict", ["a", "a"], LEAF, LEAF), "duplicate-key", "a"),
        (node("builtins.dict", '["a"]', LEAF), "invalid-context", '[\\"a\\"]'),
        (node("builtins.NoneType", None), "invalid-context", "null"),
        ({**LEAF, "note": 1}, "schema-violation", "note"),
        (
            node("collections.namedtuple", {"fields": ["x"], "name": "m:P"}, LEAF, LEAF),
            "child-count-mismatch",
            '["x"]',
        ),
    ],
)
def test_native_faults(root, rule, marked):
    assert faults(native_spec(root)) == [(rule, marked)]


@pytest.mark.parametrize(
    ("text", "rule", "message"),
    [
        ("", "invalid-json", "there is no JSON here"),
        (json.dumps(torch_spec(LEAF)), "schema-violation", "encoded twice"),
        (repr([1, list_of(LEAF)]), "invalid-json", "double quotes"),
        (torch_spec(keyed(repr([(0, 1)]), 1)), "invalid-context", "JSON has no tuples"),
        ("TreeSpec(tuple, None, [*])", "invalid-json", "a printed treespec"),
        (torch_spec(list_of(LEAF))[:-15], "invalid-json", "no closing quote"),
        (torch_spec(list_of(LEAF))[:-3], "invalid-json", "ends before"),
        (json.dumps(LEAF), "schema-violation", "a bare node"),
        ("[1]", "schema-violation", "[1, NODE]; found 1 item"),
        (json.dumps([1, LEAF, 2]), "schema-violation", "found 3 items"),
        (json.dumps([0, node("builtins.list", None)]), "unknown-version", "the number 0"),
        (native_spec(LEAF, version=2), "unknown-version", "the number 2"),
        (native_spec(LEAF, none_is_leaf="yes"), "schema-violation", "true or false"),
        (native_spec(LEAF).replace("version", "versoin"), "schema-violation", "found 'versoin'"),
        (
            torch_spec(list_of()).replace("children_spec", "children_specs"),
            "schema-violation",
            "a node needs 'children_spec'; found 'children_specs'",
        ),
    ],
)
def test_a_near_miss_gets_one_message_that_names_the_cause(text, rule, message):
    (diagnostic,) = diagnostics(text)

    assert diagnostic.rule == rule
    assert message in diagnostic.message


def test_the_rest_is_checked_beside_a_syntax_error_and_under_a_misspelt_key():
    twice = keyed("[7, 7]", 2)
    misspelt = {"type": "builtins.list", "context": "null", "children": [twice]}
    text = torch_spec(tuple_of(twice, misspelt, LEAF, LEAF, list_of(), LEAF, twice))
    text = text.replace('"null", "children_spec": []', '"nu, "children_spec": []')

    assert [rule for rule, _ in faults(text)] == [
        "duplicate-key",
        "schema-violation",
        "duplicate-key",
        "invalid-json",
        "duplicate-key",
    ]


def test_every_prefix_of_a_spec_gets_exactly_one_error():
    text = torch_spec(dict_of(a=LEAF, b=tuple_of(LEAF, factory())))

    for length in range(len(text)):
        assert [each.rule for each in diagnostics(text[:length])] == ["invalid-json"], length


def test_dropping_any_bracket_quote_or_separator_gives_one_syntax_error_alone():
    text = torch_spec(dict_of(a=LEAF, b=tuple_of(LEAF, list_of(LEAF)), c=LEAF))
    context = range(text.index("[\\"), text.index('"]"') + 2)

    for offset, character in enumerate(text):
        if character in '[]{},:"' and offset not in context:
            found = diagnostics(text[:offset] + text[offset + 1 :])
            assert [each.rule for each in found] == ["invalid-json"], (offset, character)


def test_a_container_cut_inside_its_spec_gets_one_error():
    text = litdata_index(dict_of(a=LEAF, b=LEAF), ["int", "int"])

    assert [rule for rule, _ in faults(text[:-50], "index.json")] == ["invalid-json"]


def test_positions_count_lines_and_code_points_from_one():
    text = json.dumps([1, keyed('["😀", "😀"]', 2)], indent=1, ensure_ascii=False)

    (diagnostic,) = diagnostics(text.replace("\n", "\r\n"))

    column = text.split("\n")[4].rindex("😀") + 1
    assert (diagnostic.start, diagnostic.end) == ((5, column), (5, column + 1))


@pytest.mark.parametrize(
    ("depth", "rules"), [(1000, []), (1001, ["limit-exceeded"]), (9000, ["limit-exceeded"])]
)
def test_depth_limit(depth, rules):
    opener = '{"type": "builtins.list", "context": "null", "children_spec": ['
    text = f"[1, {opener * depth}{json.dumps(LEAF)}{']}' * depth}]"

    assert [each.rule for each in diagnostics(text)] == rules


def test_a_flood_of_one_fault_is_capped_and_hides_no_other():
    (analysis,) = analyses(torch_spec(list_of(*[keyed("[1, 1]", 2)] * 250, keyed("[]", 1))))

    assert [each.rule for each in analysis.diagnostics] == [
        *["duplicate-key"] * 100,
        "child-count-mismatch",
    ]
    assert analysis.omitted == 150


def test_a_message_never_dumps_a_large_value():
    root = node("builtins.tuple", json.dumps("x\n" * 5000), {"type": list(range(5000))})

    messages = [each.message for each in diagnostics(torch_spec(root))]

    assert messages
    assert all(len(message) < 160 and inert(message) == message for message in messages)
