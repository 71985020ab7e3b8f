import json
import re

import pytest

import treespec_core as pytree
from tests.building import (
    CORPUS,
    LEAF,
    call,
    dict_of,
    list_of,
    litdata_index,
    native_spec,
    node,
    program_json,
    torch_spec,
    tuple_of,
)
from tests.features.marked import analysed, batch, embedded, mark
from treespec_lsp.features.hover import MOST_LINES, hover
from treespec_lsp.features.markup import as_markdown, as_plain_text, with_code

TREE = torch_spec(dict_of(first=LEAF, second=tuple_of(LEAF, LEAF), empty=list_of()))


def hovered(text, root, name="spec.treespec", render=as_plain_text):
    found = analysed(text, root, name)
    result = hover(found.specs, found.offset, found.types)
    return result and render(result.blocks)


def test_a_node_shows_its_label_leaves_drawing_and_type(shop):
    text = mark(torch_spec(tuple_of(LEAF, batch())), "shop.Batch")
    assert hovered(text, shop, render=as_markdown) == (
        "**`[1]`**: shop.Batch, leaves 1-2\n\n"
        "```python\nTreeSpec(shop.Batch(tokens=*, mask={'pos': *}))\n```\n\n"
        "`shop.Batch`: Registered by `import shop` (shop.py:29)."
    )


def test_an_unregistered_type_says_so(shop):
    assert "shop.Forgotten is not registered." in hovered(batch("shop.Forgotten"), shop)


def test_nothing_is_claimed_of_a_type_while_python_is_being_read(shop):
    blocks = hover(analysed(batch(), shop).specs, 0, None).blocks
    assert "still being read" in as_plain_text(blocks)


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize(
    ("word", "heading", "highlight"),
    [
        ("first", "['first']: leaf 0", "first"),
        ("second", "['second']: tuple, leaves 1-2", "second"),
        ("empty", "['empty']: list, no leaves", "empty"),
        ("builtins.dict", "root: dict, leaves 0-2", "builtins.dict"),
        ("context", "root: dict, leaves 0-2", "context"),
    ],
)
def test_a_key_in_a_context_stands_for_its_child(shop, wrap, word, heading, highlight):
    found = analysed(wrap(mark(TREE, word)), shop)
    result = hover(found.specs, found.offset, found.types)
    assert as_plain_text(result.blocks).split("\n")[0] == heading
    assert found.cut(result.span) == highlight


@pytest.mark.parametrize(
    "text",
    [
        torch_spec(node("shop.Batch", '[["tokens", "mask"], []]', LEAF, LEAF)),
        torch_spec(node("other.Output", '["tokens", "mask"]', LEAF, LEAF)),
        native_spec(node("shop.Batch", {"fields": ["tokens", "mask"], "meta": {}}, LEAF, LEAF)),
        native_spec(node("builtins.dict", ["tokens", "mask"], LEAF, LEAF)),
        native_spec(
            node(
                "collections.defaultdict",
                {"default_factory": None, "keys": [1, "mask"]},
                LEAF,
                LEAF,
            )
        ),
    ],
)
def test_every_list_of_names_leads_to_the_child(shop, text):
    assert re.match(r"\W*mask\W*: leaf 1\n", hovered(mark(text, "mask"), shop))


def test_an_in_spec_shows_the_call_and_what_the_file_says_of_a_leaf(shop):
    text = json.dumps(program_json("kwargs"))
    shown = hovered(mark(text, r"\"type\": null"), shop, "model.json")
    assert re.match(
        r"x: leaf 0, float32\[.*Key path: \[0\]\[0\]\n\nSignature:\n\nforward\(\n    x: float32",
        shown,
        re.S,
    )
    shown = hovered(mark(text, "in_spec"), shop, "model.json")
    assert re.search(r"\(\(\*, \[\*, \*\]\), .*Signature:.*\) -> \{", shown, re.S)


def test_a_bare_call_shows_its_signature_at_the_top_only(shop):
    text = torch_spec(call(LEAF, mask=LEAF))
    assert "Called as forward(args[0], mask=...)" in hovered(text, shop)
    assert "Called as" not in hovered(mark(text, "mask"), shop)


def test_the_text_around_an_embedded_spec_has_no_hover(shop):
    text = litdata_index(dict_of(a=LEAF), ["int"])
    assert hovered(mark(text, "chunks"), shop, "index.json") is None
    assert "leaf 0, int" in hovered(mark(text, "null"), shop, "index.json")


def test_the_intact_part_of_a_broken_text_has_hover(shop):
    assert hovered(mark(TREE[:-20], "builtins.tuple"), shop).startswith("['second']: tuple")


def test_the_drawing_is_that_of_treespec_pprint(shop):
    text = (CORPUS / "bare/call_args_kwargs.json").read_text()
    assert pytree.treespec_pprint(pytree.treespec_loads(text, resolve=False)) in hovered(text, shop)


@pytest.mark.parametrize("child", [LEAF, dict_of(weight=LEAF, bias=LEAF)])
def test_a_big_subtree_is_cut_with_a_note(shop, child):
    shown = hovered(list_of(*[child] * 1000), shop)
    assert re.search(r"\.\.\. [\d,]+ more.*Cut after \d+ of [\d,]+ nodes", shown, re.S)
    assert shown.count("\n") < MOST_LINES + 10


HOSTILE = [
    "`",
    "``` \n# heading",
    "a`` <img src=x onerror=alert(1)> ``b",
    "[click](command:workbench.action.terminal.new)",
    "\x1b[31m\u202e\r\n\r\n<b>x</b>",
    "::error file=x::y \ud800",
    "` http://example.invalid/ www.example.invalid `",
]


def outside_code(markdown):
    """What CommonMark would not take for a code block, a code span or an escaped character."""
    markdown = re.sub(r"(?ms)^(`{3,})python\n.*?^\1`*$", "", markdown)
    assert all(paragraph.count("\n") == 0 for paragraph in re.split("\n\n+", markdown.strip()))
    return re.sub(r"\\[!-/:-@\[-`{-~]|(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", markdown)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_keys_and_names_stay_text(shop, name):
    custom = node(name, json.dumps([[name], []]), LEAF)
    found = analysed(call(**{name: custom}), shop)
    for offset in range(0, len(found.text), 5):
        blocks = hover(found.specs, offset, found.types).blocks
        markdown = as_markdown([*blocks, with_code(f"In `{name}`, and {name}.")])
        assert not re.search(r"[`<\[]|://|www\.", outside_code(markdown)), markdown
        assert (markdown + as_plain_text(blocks)).replace("\n", "").isprintable()


def test_the_key_of_an_embedded_spec_stands_for_its_root(shop):
    index = litdata_index(dict_of(image=LEAF), ["jpeg"])
    assert "{'image': *}" in hovered(mark(index, "ata_spec"), shop, "index.json")
    assert hovered(mark(index, "data_format"), shop, "index.json") is None
