import ast
import json
import random
import tomllib
from collections import OrderedDict, defaultdict
from functools import partial

import pytest

import treespec_core as pytree
from tests.building import LEAF, dict_of, list_of, node, torch_spec, tuple_of
from tests.features.marked import SHOP, analysed, batch, embedded, mark
from treespec_lsp.features.actions.changes import Impossible
from treespec_lsp.features.actions.known_types_edit import with_known_type
from treespec_lsp.features.actions.quick_fixes import Surroundings, quick_fixes
from treespec_lsp.features.actions.rewrites import rewrites
from treespec_lsp.text.edits import difference
from treespec_lsp.text.lines import Span

TREE = torch_spec(dict_of(a=LEAF, b=tuple_of(LEAF, list_of(LEAF))))


def applied(text, replacements):
    for (start, end), new in sorted(replacements, key=lambda each: each.span)[::-1]:
        text = text[:start] + new + text[end:]
    return text


def text_of(path):
    return path.read_text("utf-8") if path.exists() else ""


def actions(found, root, length=0):
    within = Span(found.offset, found.offset + length)
    around = Surroundings(found.types, root / "treespec.toml", text_of)
    offered = [
        *quick_fixes(found.analysis, within, around),
        *rewrites(found.analysis, within, found.project),
    ]
    return {action.title: action for action in offered}


def outcome(text, title, root):
    found = analysed(text, root)
    return applied(found.text, actions(found, root)[title].effect().edits)


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize(
    ("broken", "at", "title", "mended"),
    [
        (batch("shop.Bacth"), "Bacth", "Change to 'shop.Batch'", batch()),
        (
            list_of({"type": None, "context": None}),
            '{"type": null',
            "Add 'children_spec'",
            list_of(LEAF),
        ),
        (node("builtins.dict", ["a"], LEAF), '["a"]', "Store it as a string", dict_of(a=LEAF)),
        (node("builtins.dict", ["a"], LEAF), "type", "Apply all safe fixes", dict_of(a=LEAF)),
    ],
)
def test_a_fix_mends_the_spec(shop, wrap, broken, at, title, mended):
    assert outcome(wrap(mark(torch_spec(broken), at)), title, shop) == wrap(torch_spec(mended))


def test_a_fix_is_offered_only_at_its_diagnostic(shop):
    found = analysed(mark(torch_spec(batch("shop.Bacth")), "tokens"), shop)
    assert not any(action.purpose == "fix" for action in actions(found, shop).values())


def test_adding_the_registration_clears_the_diagnostic(tmp_path):
    (tmp_path / "shop.py").write_bytes(SHOP.encode())
    text = mark(torch_spec(node("shop.Forgotten", '[["value"], []]', LEAF)), "Forgotten")
    first, *_ = actions(analysed(text, tmp_path), tmp_path).values()
    change = first.effect()
    change.path.write_text(applied(SHOP, change.edits))
    assert change.path.name == "shop.py"
    assert analysed(text, tmp_path).analysis.diagnostics == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'known-types = ["a.B"]\n'),
        ('# Ours.\nknown-types = ["x"]  # Why.\n', '# Ours.\nknown-types = ["x", "a.B"]  # Why.\n'),
        (
            'known-types = [\r\n    "x",  # Why.\r\n]\r\n',
            'known-types = [\r\n    "x",  # Why.\r\n    "a.B",\r\n]\r\n',
        ),
        ("\ufeff# Ours.\r", '\ufeff# Ours.\rknown-types = ["a.B"]\r'),
        ("known-types = 3\n", None),
        ("known-types = [\n", None),
    ],
)
def test_declaring_keeps_comments_and_layout(before, after):
    assert with_known_type(before, "a.B", is_pyproject=False) == after


@pytest.mark.parametrize(
    "before",
    [
        "",
        '[project]\nname = "x"  # Kept.',
        "[tool.ruff]\nfix = true  # Kept.\n\n[project]\nname = 'x'\n\n[tool.mypy]\nstrict = true\n",
        '[tool.treespec.rules]\nunsafe-import = "off"  # Kept.\n',
        '[tool]\ntreespec = { exclude = ["x"] }  # Kept.\n',
        'tool.treespec.exclude = ["x"]  # Kept.\n',
    ],
)
def test_declaring_changes_nothing_else_in_a_pyproject(before):
    after, expected = with_known_type(before, 'a."B"*', is_pyproject=True), tomllib.loads(before)
    expected.setdefault("tool", {}).setdefault("treespec", {})["known-types"] = ['a."B"[*]']
    assert tomllib.loads(after) == expected
    assert after.count("# Kept.") == before.count("# Kept.")


def test_formatting_goes_both_ways(shop):
    spread = outcome(TREE, "Format: one node a line", shop)
    assert (spread.count("\n"), json.loads(spread)) == (9, json.loads(TREE))
    assert outcome(spread, "Format: on one line, as the producer writes it", shop) == TREE


@pytest.mark.parametrize("newline", [None, "\n", "\r\n"])
def test_converting_keeps_the_tree_and_the_layout(shop, newline):
    text = (
        outcome(TREE, "Format: one node a line", shop).replace("\n", newline) if newline else TREE
    )
    native = outcome(text, "Convert to the native dialect", shop)
    assert "root" in json.loads(native)
    assert pytree.treespec_loads(native) == pytree.treespec_loads(TREE)
    assert outcome(native, "Convert to the torch dialect", shop) == text


def test_a_spec_that_the_other_dialect_cannot_hold_is_not_converted(shop):
    text = pytree.treespec_dumps(pytree.tree_structure([None], none_is_leaf=False))
    with pytest.raises(Impossible, match="cannot convert"):
        outcome(text, "Convert to the torch dialect", shop)


def test_an_embedded_spec_is_only_copied(shop):
    assert list(actions(analysed(embedded("¦" + TREE), shop), shop)) == ["Copy as Python structure"]


def test_the_copy_is_python_for_the_spec_or_the_selected_node(shop):
    whole = actions(analysed(TREE, shop), shop)["Copy as Python structure"].effect()
    assert ast.literal_eval(whole) == {"a": ..., "b": (..., [...])}
    found = analysed(mark(TREE, "builtins.tuple"), shop)
    assert actions(found, shop, 100)["Copy as Python structure"].effect() == "(..., [...])"


def test_a_difference_gives_the_new_text_and_splits_no_line_ending():
    choose = random.Random(0)
    for _ in range(2000):
        old, new = (
            "".join(choose.choices(["a", "b", "\n", "\r\n"], k=choose.randrange(6))) for _ in "12"
        )
        replacements = difference(old, new)
        assert applied(old, replacements) == new
        assert not any(old[:end].endswith("\r") for each in replacements for end in each.span)
    assert difference("a\nb\nc\n", "a\nx\nc\n") == [((2, 4), "x\n")]


@pytest.mark.parametrize("wrap", [str, embedded])
@pytest.mark.parametrize("dialect", ["torch", "native"])
@pytest.mark.parametrize("mapping", [dict, OrderedDict, partial(defaultdict, list)])
@pytest.mark.parametrize("keys", [[], ["key_1"]])
def test_a_child_without_a_key_is_given_one(shop, wrap, dialect, mapping, keys):
    tree = pytree.tree_structure(mapping(dict.fromkeys(keys, 0)))
    stored = json.loads(pytree.treespec_dumps(tree, dialect=dialect))
    stored[1 if dialect == "torch" else "root"]["children_spec"].append(LEAF)
    found = analysed(wrap(json.dumps(stored)), shop)
    (fix,) = (it for it in actions(found, shop, 999).values() if it.purpose == "fix")
    assert fix.title == f"Add the key 'key_{2 if keys else 0}'"
    assert analysed(applied(found.text, fix.effect().edits), shop).analysis.diagnostics == []


def test_formatting_keeps_readable_text_readable_and_escapes_escaped(shop):
    root = {**dict_of(a=LEAF), "context": '["名前😀"]'}
    readable, escaped = (json.dumps([1, root], ensure_ascii=each) for each in (False, True))
    assert "名前😀" in outcome(readable, "Format: one node a line", shop)
    assert outcome(escaped, "Format: one node a line", shop).isascii()
    assert outcome(readable, "Format: on one line, as the producer writes it", shop) == escaped


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            torch_spec(dict_of(a=LEAF, b={**LEAF, "note": 1})),
            r"at \['b'\] has the extra key 'note'",
        ),
        (torch_spec(node("builtins.dict", "[]", LEAF)), "0 keys but 1 child"),
        (TREE[:-1], "ends before"),
    ],
)
def test_converting_gives_its_reason_to_refuse(shop, text, reason):
    with pytest.raises(Impossible, match=reason):
        outcome(text, "Convert to the native dialect", shop)


def test_the_class_with_the_nodes_fields_is_registered_before_any_renaming(tmp_path):
    head = "import dataclasses, torch\n@dataclasses.dataclass\nclass "
    similar = "torch.export.register_dataclass(Orders, serialized_type_name='pkg.Orders')\n"
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/v1.py").write_text(f"{head}Order:\n    a: int\n")
    (tmp_path / "pkg/v2.py").write_text(f"{head}Order:\n    x: int\n    y: int\n")
    (tmp_path / "pkg/v3.py").write_text(f"{head}Orders:\n    a: int\n{similar}")
    text = torch_spec(node("pkg.Order", '[["x", "y"], []]', LEAF, LEAF))
    offered = list(actions(analysed(mark(text, "pkg.Order"), tmp_path), tmp_path).values())
    assert [(each.title, each.is_preferred) for each in offered[:2]] == [
        ("Register Order as 'pkg.Order' in pkg/v2.py", True),
        ("Change to 'pkg.Orders'", False),
    ]


def test_each_of_two_classes_that_fit_equally_is_offered_and_neither_is_preferred(tmp_path):
    code = "import dataclasses, torch\n@dataclasses.dataclass\nclass Order:\n    x: int\n"
    for name in ("north.py", "south.py"):
        (tmp_path / name).write_bytes(code.encode())
    text = torch_spec(node("pkg.Order", '[["x"], []]', LEAF))
    offered = list(actions(analysed(mark(text, "pkg.Order"), tmp_path), tmp_path).values())
    assert [(each.title, each.effect().path.name, each.is_preferred) for each in offered[:2]] == [
        ("Register Order as 'pkg.Order' in north.py", "north.py", False),
        ("Register Order as 'pkg.Order' in south.py", "south.py", False),
    ]
