import json

import pytest

from tests.building import LEAF, list_of, native_spec, node, torch_spec, tuple_of
from tests.features.marked import analysed, embedded
from treespec_lsp.features import completion
from treespec_lsp.features.completion import complete

HOLE = torch_spec(tuple_of(LEAF, "hole"))
NATIVE_HOLE = native_spec(node("builtins.tuple", None, "hole"), none_is_leaf=False)


def choices(text, root):
    """The text that each choice leads to, by its label."""
    found = analysed(text, root)
    return {
        item.label: found.text[: item.span.start] + item.text + found.text[item.span.end :]
        for item in complete(found.specs, found.offset, found.types).items
    }


def filled(piece, text=HOLE):
    return text.replace('"hole"', piece)


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize(
    "typed", ['"¦"', '"sho¦"', '"sho¦p.Bacth"', '"shop.¦', "¦", "sh¦", "nu¦ll"]
)
def test_a_type_name_is_completed_however_much_is_typed(shop, wrap, typed):
    def spec(name):
        return wrap(filled(f'{{"type": {name}, "context": "null", "children_spec": []}}'))

    found = choices(spec(typed), shop)
    assert found["shop.Batch"] == spec('"shop.Batch"')
    assert found["builtins.list"] == spec('"builtins.list"')
    assert not {"shop.Forgotten", "shop.Point", "builtins.NoneType"} & found.keys()


def test_a_type_comes_with_its_origin(shop):
    found = analysed(filled('{"type": "¦"}'), shop)
    details = {
        item.label: item.detail for item in complete(found.specs, found.offset, found.types).items
    }
    assert "import shop" in details["shop.Batch"]


def test_the_names_are_those_of_the_dialect(shop):
    found = choices(filled('{"type": "¦"}', NATIVE_HOLE), shop)
    assert "builtins.NoneType" in found
    assert "torch.Size" not in found


def test_a_namedtuple_is_named_in_its_context(shop):
    text = filled('{"type": "collections.namedtuple", "context": "¦"}')
    assert list(choices(text, shop)) == ["shop.Point"]


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize(
    ("typed", "key", "expected"),
    [
        ('{"type": null, "¦"}', "context", '{"type": null, "context": null}'),
        ('{"type": null, chi¦}', "children_spec", '{"type": null, "children_spec": []}'),
        ('{"ty¦p": null}', "type", '{"type": null}'),
        ('{¦ "context": null}', "type", '{"type": null, "context": null}'),
    ],
)
def test_a_key_is_completed(shop, wrap, typed, key, expected):
    assert choices(wrap(filled(typed)), shop)[key] == wrap(filled(expected))


def test_only_the_missing_keys_are_offered(shop):
    assert list(choices(filled('{"type": null, ¦}'), shop)) == ["context", "children_spec"]
    assert list(choices('{"version": 1, "namespace": "", ¦}', shop)) == ["none_is_leaf", "root"]


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize("text", [HOLE, NATIVE_HOLE])
@pytest.mark.parametrize("typed", ["¦", "di¦", "{¦}", "¦" + json.dumps(LEAF)])
def test_every_whole_node_is_valid(shop, wrap, text, typed):
    found = choices(wrap(filled(typed, text)), shop)
    assert {"leaf", "dict", "defaultdict", "shop.Batch"} <= found.keys()
    assert ("None" in found, "shop.Point" in found) == (text != HOLE, text == HOLE)
    for label, result in found.items():
        if label not in LEAF:
            assert analysed(result, shop).analysis.diagnostics == [], label


@pytest.mark.parametrize("text", ["¦", "[1, ¦]", native_spec("hole").replace('"hole"', "¦")])
def test_a_file_can_be_started(shop, text):
    found = choices(text, shop)
    assert len(found) >= 2
    assert not any(analysed(result, shop).analysis.diagnostics for result in found.values())


@pytest.mark.parametrize(
    "piece",
    [
        '{"type": "builtins.dict", "context": "[\\"a\\", ¦]", "children_spec": []}',
        '{"type": "a.B", "context": {"type": "¦"}, "children_spec": []}',
        json.dumps(list_of()) + "¦",
    ],
)
def test_nothing_is_offered_in_a_context_or_after_a_value(shop, piece):
    assert choices(filled(piece), shop) == {}


def test_a_long_list_of_types_is_narrowed_and_marked_partial(shop, monkeypatch):
    monkeypatch.setattr(completion, "MOST_TYPES", 1)
    found = analysed(filled('{"type": "collections.namedtuple", "context": "poi¦"}'), shop)
    result = complete(found.specs, found.offset, found.types)
    assert result.is_partial
    assert [item.label for item in result.items] == ["shop.Point"]


@pytest.mark.parametrize("text", ["[¦", "[¦]", "torch¦", "[tor¦]", "{¦}", "\nnative¦\n"])
def test_a_file_with_a_first_bracket_or_word_can_be_started(shop, text):
    found = choices(text, shop)
    assert list(found) == ["torch treespec", "native treespec"]
    assert not any(analysed(result, shop).analysis.diagnostics for result in found.values())


@pytest.mark.parametrize("typed", ["null¦", '"null¦"'])
def test_the_null_that_a_key_brought_hides_no_type(shop, typed):
    found = analysed(filled(f'{{"type": {typed}}}'), shop)
    items = {item.label: item for item in complete(found.specs, found.offset, found.types).items}
    assert items["builtins.list"].typed == items["shop.Batch"].typed == "null"


@pytest.mark.parametrize("text", [HOLE, NATIVE_HOLE])
@pytest.mark.parametrize(
    "name", ["builtins.tuple", "builtins.dict", "collections.defaultdict", "shop.Batch"]
)
def test_a_context_suits_the_type_and_the_children(shop, text, name):
    def completed(members, key):
        found = choices(filled(f'{{"type": "{name}", {members}}}', text), shop)
        return found[key] if key else found.popitem()[1]

    children = f'"children_spec": {json.dumps([LEAF, LEAF])}'
    by_key = completed(f"{children}, ¦", "context")
    assert by_key == completed(f'{children}, "context": ¦', None)
    context_first = completed("con¦ ", "context").replace(" }", ", ¦}")
    for result in (by_key, choices(context_first, shop)["children_spec"]):
        assert analysed(result, shop).analysis.diagnostics == []
