"""`treespec explain LOG`. The errors' words are held to the libraries in `tests/peers`."""

import re
from typing import get_args

import pytest

from tests.building import CORPUS, ROOT
from treespec_lsp.logs.explaining.causes import CAUSES
from treespec_lsp.logs.reading.wordings import Cause
from treespec_lsp.rules.catalog import RULES

LOGS = ROOT / "tests/data/logs"
BATCH = """\
import collections, dataclasses, typing, jax.export
import torch.utils._pytree as pytree

@dataclasses.dataclass
class Batch:
    tokens: object

class Pair(typing.NamedTuple):
    left: object
"""
NAMED = 'pytree.register_dataclass(Batch, serialized_type_name="shop.Batch")'
PLAIN = "pytree.register_pytree_node(Batch, list, list)"
UNKNOWN_NAME = "NotImplementedError: Deserializing shop.Batch in pytree is not registered."
UNSUPPORTED = "ValueError: Unsupported input type <class '{}.Batch'>. Export only supports"
ADD = '(Batch, serialized_type_name="{}")` after the class at shop/data.py:5'


@pytest.mark.parametrize(
    ("code", "log", "step"),
    [
        (NAMED, UNKNOWN_NAME, "Add `import shop.data` before loading."),
        (f"def setup(): {NAMED}", UNKNOWN_NAME, "`import shop.data` and call `shop.data.setup()`"),
        (f"if __name__ == '__main__': {NAMED}", UNKNOWN_NAME, "Move the code at shop/data.py:10"),
        ("", UNKNOWN_NAME, ADD.format("shop.Batch")),
        ("", UNSUPPORTED.format("shop.data"), ADD.format("shop.data.Batch")),
        ("", UNSUPPORTED.format("__main__"), ADD.format("shop.data.Batch")),
        (
            "class Bag(collections.UserDict): ...",
            "Unsupported input type <class 'shop.data.Bag'>",
            "`dict(...)`",
        ),
        (NAMED, UNSUPPORTED.format("shop.data"), "Add `import shop.data` before exporting."),
        (
            PLAIN,
            "No registered serialization name for <class 'shop.data.Batch'> found.",
            'Pass `serialized_type_name="shop.data.Batch"` in the call at shop/data.py:10.',
        ),
        (
            PLAIN,
            "Did not find a flatten_with_keys_fn for type: <class 'shop.data.Batch'>.",
            '(GetAttrKey("tokens"), it.tokens)], context)` in the call at shop/data.py:10.',
        ),
        (
            "",
            "Can't serialize TreeSpec of namedtuple class <class 'shop.data.Pair'> because we",
            "Add `pytree._register_namedtuple(Pair, ",
        ),
        (
            "",
            "Cannot serialize PyTreeDef containing an unregistered type `<class 'shop.data.Pair'>`",
            "Add `jax.export.register_namedtuple_serialization(Pair, serialized_name=",
        ),
        (
            NAMED,
            f'File "/env/litdata/utilities/_pytree.py", line 9\n{UNKNOWN_NAME}',
            "litdata.utilities._pytree.register_pytree_node(Batch",
        ),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--known-types=shop.*",)])
def test_the_first_step_names_the_line_in_this_project(treespec, write, code, log, step, flags):
    write("shop/data.py", BATCH + code)

    outcome = treespec("explain", "-", "--output-format=json", *flags, stdin=log)

    assert outcome.status == 0
    assert step in outcome.json["solutions"][0]
    assert "shop/data.py:" in outcome.json["triggers"][0]


@pytest.mark.parametrize("log", sorted(LOGS.glob("*-a.log")), ids=lambda path: path.stem)
def test_the_json_is_the_record_that_rules_have(treespec, log):
    outcome = treespec("explain", log, "--output-format=json")

    assert outcome.status == 0
    rule = treespec("explain", "invalid-json", "--output-format=json").json
    assert {k: type(v) for k, v in outcome.json.items()} == {k: type(v) for k, v in rule.items()}
    assert re.search(outcome.json["message_pattern"], log.read_text())
    assert all(fact in treespec("explain", log).out for fact in outcome.json["triggers"])


def test_every_cause_has_a_record_that_names_real_rules():
    assert set(CAUSES) == set(get_args(Cause))
    assert {name for cause in CAUSES.values() for name in cause.related} <= RULES.keys()


def test_another_model_lends_no_names(treespec):
    model = CORPUS / "pt2/kwargs.pt2"

    said = treespec("explain", LOGS / "torch-export-pair-a.log", "--model", model).out

    assert "args[0]['right']" in said
    assert "another model raised it" in said


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("ZeroDivisionError: division by zero", "found no error"),
        ("PyTreeDef([*])\nPyTreeDef(*)\nZeroDivisionError: division by zero", "`treespec diff`"),
        ("in PyTreeDef([*]) out PyTreeDef(*)\nZeroDivisionError: division", "`treespec diff`"),
        ("TypeError: Mismatch in rows * 2 != columns * 3", "found no error"),
        ("RuntimeError: We ran into an error when deserializing the saved file.", "warning above"),
        ("ValueError: pytree structure error: different types at key path", "JAX's own message"),
        ('f"Deserializing {name} in pytree is not registered."', "found no error"),
    ],
)
def test_a_log_with_nothing_known(treespec, log, said):
    outcome = treespec("explain", "-", stdin=log)

    assert (outcome.status, outcome.out) == (2, "")
    assert said in outcome.err


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (
            "Found 3 files\n" * 2000 + "Found <class 'a.B'> in output, which is not a known type",
            "a.B",
        ),
        ("Deserializing my batch in pytree is not registered.", "needs 'my batch'"),
        ("Unsupported input type <class 'numpy.ndarray'>", "help: Convert the value"),
        ("Unsupported input type <class 'set'>", "help: Use tensors"),
        ("E  assert PyTreeDef([*]) == PyTreeDef(*)\n\nt.py:3: AssertionError", "first (expected)"),
        ("ValueError: got PyTreeDef([*]), expected PyTreeDef(*)", "second (expected)"),
    ],
    ids=range(6),
)
def test_what_is_said(treespec, log, said):
    assert said in treespec("explain", "-", stdin=log).out


def test_a_rules_name_goes_before_a_file_of_that_name(treespec, write):
    write("invalid-json", UNKNOWN_NAME)

    assert treespec("explain", "invalid-json").out.startswith("# invalid-json")
    assert treespec("explain", "./invalid-json").out.startswith("unknown-serialized-name on line 1")


def test_text_from_the_log_stays_text(treespec):
    said = treespec("explain", "-", stdin="Guard failed: \u202ex == '##[error]\x07'").out

    assert not {"\u202e", "\x07"} & set(said)
    assert "##[" not in said
