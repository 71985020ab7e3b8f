"""Inlay hints, the outline, folding and selection ranges."""

import json
import random
from itertools import pairwise

import pytest

from tests.building import LEAF, dict_of, list_of, litdata_index, torch_spec, tuple_of
from tests.features.marked import analysed, batch, embedded, mark
from treespec_lsp.features.completion import complete
from treespec_lsp.features.definition import definition
from treespec_lsp.features.folding import folds
from treespec_lsp.features.hover import hover
from treespec_lsp.features.inlay_hints import MOST_HINTS, inlay_hints
from treespec_lsp.features.outline import MOST_LEVELS, MOST_SYMBOLS, outline
from treespec_lsp.features.selection import MOST_RANGES, selection_ranges
from treespec_lsp.specs.formatting import format_spec
from treespec_lsp.text.lines import Span

TREE = torch_spec(dict_of(a=LEAF, b=tuple_of(LEAF, batch())))


def everything(found):
    return Span(0, len(found.text))


def lines_of(symbols, depth=0):
    return [
        line
        for symbol in symbols
        for line in [
            f"{' ' * depth}{symbol.name}: {symbol.detail}",
            *lines_of(symbol.children, depth + 1),
        ]
    ]


def nested(levels):
    """As text, since the standard library cannot write it."""
    opener, closer = json.dumps(list_of("hole")).split('"hole"')
    return f"[1, {opener * levels}{json.dumps(LEAF)}{closer * levels}]"


@pytest.mark.parametrize("wrap", [str, embedded])
def test_hints_name_children_and_number_leaves(shop, wrap):
    found = analysed(wrap(TREE), shop)
    hints = inlay_hints(found.specs, everything(found))
    assert [hint.text for hint in hints] == [
        *["'a':", "#0", "'b':", "#1"],
        *["tokens:", "#2", "mask:", "'pos':", "#3"],
    ]
    assert {found.text[hint.offset] for hint in hints if hint.kind == "name"} == {"{"}
    assert {found.text[hint.offset - 1] for hint in hints if hint.kind == "leaf"} == {"}"}


def test_a_leaf_hint_says_what_the_file_does(shop):
    found = analysed(litdata_index(list_of(LEAF), ["jpeg"]), shop, "index.json")
    assert [hint.text for hint in inlay_hints(found.specs, everything(found))] == ["#0 jpeg"]


def test_the_hints_of_a_range_are_those_of_the_whole_in_it(shop):
    found, choose = analysed(embedded(TREE), shop), random.Random(0)
    whole = inlay_hints(found.specs, everything(found))
    for _ in range(100):
        within = Span(*sorted(choose.choices([*range(len(found.text))], k=2)))
        expected = [hint for hint in whole if within.start <= hint.offset <= within.end]
        assert inlay_hints(found.specs, within) == expected


def test_hints_and_symbols_are_capped_and_say_so(shop):
    found = analysed(list_of(*[LEAF] * 6000), shop)
    hints = inlay_hints(found.specs, everything(found))
    assert (len(hints), hints[-1].text) == (MOST_HINTS + 1, "(hints stop after 2,000)")
    lines = lines_of(outline(found.specs))
    assert (len(lines), lines[-1]) == (MOST_SYMBOLS, "... 1,002 more nodes: not listed")


@pytest.mark.parametrize(("wrap", "name"), [(str, "root"), (embedded, "/spec")])
def test_the_outline_goes_by_key_path(shop, wrap, name):
    assert lines_of(outline(analysed(wrap(TREE), shop).specs)) == [
        f"{name}: dict, leaves 0-3",
        " ['a']: leaf 0",
        " ['b']: tuple, leaves 1-3",
        "  [0]: leaf 1",
        "  [1]: shop.Batch, leaves 2-3",
        "   .tokens: leaf 2",
        "   .mask: dict, leaf 3",
        "    ['pos']: leaf 3",
    ]


def test_the_deepest_tree_stays_within_the_caps(shop):
    found = analysed(mark(nested(1000), "null,"), shop)
    assert len(lines_of(outline(found.specs))) == MOST_LEVELS + 1
    assert len(selection_ranges(found.specs, found.offset)) == MOST_RANGES
    assert [hint.text for hint in inlay_hints(found.specs, everything(found))] == ["#0"]


def test_each_node_of_several_lines_folds(shop):
    found = analysed(format_spec(analysed(TREE, shop).specs[0]), shop)

    def line_of(offset):
        return found.text.count("\n", 0, offset)

    assert folds(found.specs, line_of) == [(0, 10), (2, 9), (4, 8), (6, 7)]
    assert folds(found.specs, line_of, limit=2) == [(0, 10), (2, 9)]
    assert folds(analysed(TREE, shop).specs, lambda offset: 0) == []


def test_selection_widens_from_inside_a_context(shop):
    found = analysed(mark(torch_spec(dict_of(key=LEAF)), "ey"), shop)
    assert list(map(found.cut, selection_ranges(found.specs, found.offset))) == [
        "key",
        r"\"key\"",
        r"[\"key\"]",
        r'"[\"key\"]"',
        r'"context": "[\"key\"]"',
        found.text[4:-1],
        found.text,
    ]


@pytest.mark.parametrize("wrap", [str, embedded])
def test_every_feature_copes_with_damage_anywhere(shop, wrap):
    choose = random.Random(1)
    for _ in range(30):
        start = choose.randrange(40, len(TREE))
        junk = choose.choice(["", '"', "{", "[", "]", "}", ",", ":", "\n", "😀", "\\", "7"])
        found = analysed(
            wrap(TREE[:start] + junk + TREE[start + choose.choice([0, 1, 9, 999]) :]), shop
        )
        assert outline(found.specs)
        hints = inlay_hints(found.specs, everything(found))
        assert [hint.offset for hint in hints] == sorted(hint.offset for hint in hints)
        folds(found.specs, lambda offset: offset // 20)
        for offset in choose.sample(range(len(found.text) + 1), 15):
            hover(found.specs, offset, found.types)
            definition(found.specs, offset, found.types)
            for item in complete(found.specs, offset, found.types).items:
                assert item.span.start <= offset <= item.span.end
            for inner, outer in pairwise(
                [Span(offset, offset), *selection_ranges(found.specs, offset)]
            ):
                assert outer.start <= inner.start <= inner.end <= outer.end
