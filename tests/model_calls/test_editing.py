"""Hover, signature help, completion and the code action, also in half-typed code."""

import shutil

import pytest

from tests.model_calls.marked import script_of
from tests.model_calls.shop import STORED, write_project
from treespec_lsp import check
from treespec_lsp.features.markup import as_plain_text
from treespec_lsp.features.model_calls import naming_models, open_call, pointing
from treespec_lsp.text.edits import apply_edits
from treespec_lsp.text.lines import Span

HEAD = """import torch
model = torch.export.load('sized.pt2').module()
out = torch.export.load('results.pt2').module()(x)
"""
# `{}` is the call that is being typed.
SURROUNDINGS = [
    "y = {}",
    "if {}:\n    pass",
    "if {}",
    "for y in {}:\n    print(y)",
    "def run():\n    try:\n        return [{}]\n    finally:\n        pass",
    "print(\n    1,\n    key={},\n)",
]


@pytest.fixture
def at(write, tmp_path):
    """The script that has `code` after its loads, and the offset of the `$` in that."""
    write_project(tmp_path, {})
    for name in ("sized.pt2", "results.pt2"):
        shutil.copy(STORED / name, tmp_path)

    def at(code):
        text = f"{HEAD}{code}\nprint(2)\n"
        return script_of(write("serve.py", text.replace("$", ""))), text.index("$")

    return at


def hovered(script, offset):
    found = pointing.hover(script, offset)
    return found and as_plain_text(found.blocks)


@pytest.mark.parametrize("around", SURROUNDINGS)
@pytest.mark.parametrize(
    "call",
    ["model(x, y, mask=$)", "model(\n    x, y,\n    scale=3,\n    mask=$\n)", "model(x, mask=$"],
)
def test_help_and_hover_in_a_half_typed_call(at, around, call):
    code = around.format(call)

    help = open_call.signature_help(*at(code))

    assert help.parameters[help.active] == "mask: float32[2]"
    assert "scale: 3" in hovered(*at(code.replace("$", "").replace("model(", "mo$del(")))


@pytest.mark.parametrize(
    "code", ["$model\ny = model(x, mask=)", "y = model(x, mask=)\n$model", "$model\ny = (1 +"]
)
def test_hover_while_another_line_is_half_typed(at, code):
    assert "scale: 3" in hovered(*at(code))


@pytest.mark.parametrize(
    "code, shown",
    [
        ("$out", "{'logits': float32[2], 'pair': (float32[2], float32[2]), "),
        ("out['$pair']", "(float32[2], float32[2])"),
        ("out['report'].$total", "float32[2]"),
        ("$first, second = out['pair']", "float32[2]"),
        ("$y = model(x, mask=)", "float32[A, 2]"),
        ("model($out['scores'], mask=)", "{'logits'"),
    ],
)
def test_hover_on_a_result(at, code, shown):
    assert hovered(*at(code)).splitlines()[-1].startswith(shown)


KEYS = ["logits", "pair", "scores", "report"]


@pytest.mark.parametrize("around", SURROUNDINGS)
@pytest.mark.parametrize(
    "typed, texts",
    [
        ("out['$']", KEYS),
        ('out["lo$', KEYS),
        ("out[$]", list(map(repr, KEYS))),
        ("out['scores'].$", ["buy"]),
        ("out['report'].to$", ["total"]),
        ("out.$", []),
        ("out['logits'].$", []),
    ],
)
def test_completion_on_a_result(at, around, typed, texts):
    assert [each.text for each in open_call.complete(*at(around.format(typed)))] == texts


def test_a_load_that_is_not_resolved_can_be_named(at, write):
    code = "def run(path):\n    net = torch.export.$load(path).module()\n    net(x, y, masks=1)"
    write("treespec.toml", "[models.main]\npath = 'sized.pt2'")
    script, offset = at(code)

    actions = list(naming_models.actions(script, Span(offset, offset)))

    assert [each.title for each in actions] == ["Check it as main", "Check it as results.pt2"]
    text, _ = apply_edits(script.document.text, actions[0].effect().edits)
    assert "    # treespec: model=main\n    net = " in text
    messages = [each.message for each in check(write("serve.py", text)).diagnostics]
    assert "the model has no keyword 'masks'" in messages


def test_a_resolved_load_has_no_action_and_a_project_without_models_a_blank_one(at):
    script, _ = at("$torch._inductor.aoti_load_package(path)")

    actions = naming_models.actions(script, Span(0, len(script.document.text)))

    assert [each.title for each in actions] == ["Say which model this is"]
