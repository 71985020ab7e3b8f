import json
import random

import pytest

from treespec_lsp.text.json_reader import read_json, read_json_for_its_data


def random_json(chance, depth=5):
    kind = chance.random()
    if depth and kind < 0.35:
        return [random_json(chance, depth - 1) for _ in range(chance.randrange(7))]
    if depth and kind < 0.7:
        keys = chance.choices(["a", "é😀", '"]', "k" * 300, ""], k=chance.randrange(7))
        return {key: random_json(chance, depth - 1) for key in keys}
    return chance.choice([None, True, -1.5e300, 7, "", "}{,: ", "\\", "x" * 2000, float("inf")])


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("read", [read_json, read_json_for_its_data])
def test_every_value_knows_its_own_text(read, seed):
    chance = random.Random(seed)
    data = [random_json(chance) for _ in range(4)]
    text = json.dumps(data, indent=chance.choice([None, 1, "\t"]), ensure_ascii=seed % 2)

    root, errors, damage = read(text)

    assert (root.data, errors, damage) == (data, [], [])
    pending = [root]
    while pending:
        value = pending.pop()
        assert json.loads(text[value.start : value.end]) == value.data
        for item in value.items:
            assert value.data[item.key] == item.data
            assert value.item_at(item.start) is value.get(item.key) is item
        pending += value.items


@pytest.mark.parametrize(
    ("marked", "message", "data"),
    [
        ("[1, 2«,»]", "no trailing comma", [1, 2]),
        ('{"a": 1«,» }', "no trailing comma", {"a": 1}),
        ("[1, «// one»\n 2 /* two */]", "no comments", [1, 2]),
        ("[«'a'», None, 'b']", "double quotes", ["a", None, "b"]),
        ("[«True»]", "True is true in JSON", [True]),
        ("[1 «2»]", "expected ',' or ']'", [1, 2]),
        ('{"a" «1»}', "expected ':'", {"a": 1}),
        ('{"a": «,» "b": 2}', "expected a value", {"b": 2}),
        ("{«a»: 1}", "a key in double quotes", {"a": 1}),
        ('{"a": [1«}»', "expected ',' or ']'", {"a": [1]}),
        ('[{"a": 1, «{»"b": 2}]', "expected a key", [{"a": 1}, {"b": 2}]),
        ('[{"a": 1}«}», {"b": 2}]', "expected ',' or ']'", [{"a": 1}, {"b": 2}]),
        ('[{"a": [«1»', "ends before its closing ']}]'", [{"a": [1]}]),
        ('{"a": «"one», "b": "two"}', "no closing quote", {"a": "one", "b": "two"}),
        ('["a«\\q»"]', "no escape \\q", ["aq"]),
        ('["a«\t»"]', "must be escaped", ["a\t"]),
        ("[1] «[»2]", "more text follows", [1]),
        ("[\n«<<<<<<<» ours\n1\n=======\n2\n>>>>>>> theirs\n]", "merge conflict", [1]),
        ("[«\u201ca\u201d»]", "straight double quotes", ["\u201ca\u201d"]),
        (f"[«{'9' * 5000}»]", "too many digits", [0]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_one_slip_gives_one_error_and_the_value_meant(marked, message, data):
    text = marked.replace("«", "").replace("»", "")

    root, errors, _ = read_json(text)

    assert [error.span for error in errors] == [(marked.index("«"), marked.index("»") - 1)]
    assert message in errors[0].message
    assert root.data == data


def test_a_second_fault_is_reported_after_something_intact():
    assert len(read_json('[{"a" 1}, {"b": 2}, {"c" 3}]').errors) == 2


def test_nesting_deeper_than_the_standard_library_reads():
    root, errors, _ = read_json("[" * 4000 + "]" * 4000)

    assert errors == []
    assert root.get(*[0] * 3999).span == (3999, 4001)


@pytest.mark.parametrize("seed", range(25))
def test_both_readers_find_the_same_faults(seed):
    chance = random.Random(seed)
    text = json.dumps([random_json(chance) for _ in range(4)])
    cut = chance.choice([at for at, mark in enumerate(text) if mark in ',:[]{}"'])
    text = text[:cut] + text[cut + 1 :]

    usual, quick = read_json(text), read_json_for_its_data(text)

    assert (quick.root.data, quick.errors, quick.damage) == (usual.root.data, *usual[1:])
