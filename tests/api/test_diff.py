import pytest

from tests.building import ROOT
from tests.contract.programs import program
from treespec_lsp import SignatureChange, diff

OLD, NEW = (ROOT / f"examples/versions/{name}.pt2" for name in ("v1", "v2"))


def test_it_is_the_text_of_the_command_with_records(treespec):
    result = diff(OLD, NEW)

    assert result.breaking
    assert f"{result}\n" == treespec("diff", OLD, NEW).out
    assert result.changes[0] == SignatureChange(
        "in_spec",
        "batch.tokens",
        None,
        "dtype-changed",
        True,
        "the dtype was int64, is int32 [breaks all callers]",
    )
    assert (diff(OLD, OLD).breaking, diff(OLD, OLD).changes) == (False, ())


def test_pytest_shows_every_change_whole():
    result = diff(OLD, NEW)

    with pytest.raises(AssertionError) as raised:
        assert not result.breaking, result

    assert all(line in str(raised.value) for line in result.splitlines())


def test_it_judges_for_a_caller(write):
    old, new = (write(f"{n}.pt2", program(x=x)) for n, x in enumerate([["int64[]"], ("int64[]",)]))

    assert diff(old, new, caller="python").breaking
    assert not diff(old, new, caller="flat").breaking
    with pytest.raises(ValueError, match="caller is"):
        diff(old, new, caller="java")
