"""The edges of the tree functions. Their docstrings hold the plain cases."""

import typing
from collections import OrderedDict, defaultdict, deque

import pytest

import treespec_core as pytree
from tests.core.samples import Plain
from treespec_core import tree_structure as spec_of

LEAF = pytree.treespec_leaf()


def test_mapping_pairs_dicts_of_any_type_by_key_and_changes_no_input():
    other = defaultdict(list, b=20, a=10)
    assert pytree.tree_map(max, OrderedDict(a=1, b=2), other) == OrderedDict(a=10, b=20)
    assert pytree.tree_map(max, deque([1], 4), deque([2])).maxlen == 4
    with pytest.raises(pytree.StructureError, match="lacks 'c'"):
        pytree.tree_map(max, {"a": 1, "c": 2}, other)
    assert other == {"a": 10, "b": 20}


def test_is_leaf_and_none_is_leaf_reach_the_map():
    tree = {"a": [1, 2], "b": (None, [3])}
    assert pytree.tree_map(len, tree, is_leaf=lambda x: type(x) is list, none_is_leaf=False) == {
        "a": 2,
        "b": (None, 1),
    }
    with pytest.raises(pytree.StructureError, match="expected None, found a leaf of type int"):
        pytree.tree_map(max, [None], [1], none_is_leaf=False)


def test_in_place_maps_return_the_very_tree():
    tree = [1, "a"]
    assert pytree.tree_map_(str, tree) is pytree.tree_map_only_(int, str, tree) is tree
    assert pytree.tree_map_with_path_(lambda path, leaf: None, tree) is tree


@pytest.mark.parametrize(
    "selector",
    [(int, bytes), int | None, typing.Optional[int], lambda leaf: leaf == 1],  # noqa: UP045
)
def test_leaves_are_selected_by_types_unions_or_predicates(selector):
    assert pytree.tree_map_only(selector, lambda n: n + 1, [1, "a"]) == [2, "a"]


def test_reductions_of_nothing():
    assert (pytree.tree_all([]), pytree.tree_any([]), pytree.tree_sum([])) == (True, False, 0)
    assert pytree.tree_max([], default=None) is pytree.tree_reduce(max, [], None) is None
    assert pytree.tree_all(bool, None) is False
    with pytest.raises(ValueError, match="empty tree"):
        pytree.tree_min({})
    with pytest.raises(TypeError, match="empty tree"):
        pytree.tree_reduce(max, {})


def test_iteration_opens_no_more_than_it_needs():
    pytree.register_pytree_node(Plain, lambda _: pytest.fail("it was opened"), print)
    assert pytree.tree_any([1, Plain()])
    assert not pytree.tree_all([0, Plain()])


def test_transposing_pairs_by_key_in_a_sorted_namespace():
    rows = [{"y": 1, "x": 2}, {"y": 3, "x": 4}]
    with pytree.dict_insertion_ordered(False, namespace="lab"):
        inner = spec_of(rows[0], namespace="lab")
        assert pytree.tree_transpose(spec_of([0, 0]), inner, rows) == {"y": [1, 3], "x": [2, 4]}


def test_transposing_checks_only_the_number_of_leaves():
    outer, inner = spec_of([0, 0]), spec_of((0, 0))
    assert pytree.tree_transpose(outer, inner, [1, 2, 3, 4]) == ([1, 3], [2, 4])
    for arguments, words in [
        ((outer, inner, [(1, 2), (3, [4, 5])]), "2 x 2 = 4 leaves, found 5"),
        ((outer, spec_of([]), []), "inner spec has no leaves"),
        ((outer, spec_of(0, none_is_leaf=False), [1, 2]), "none_is_leaf"),
    ]:
        with pytest.raises(ValueError, match=words):
            pytree.tree_transpose(*arguments)


def test_a_result_that_does_not_fit_is_named_by_its_leaf():
    with pytest.raises(pytree.StructureError, match=r"results differ at \['b'\]: expected list"):
        pytree.tree_transpose_map(lambda n: [0] * n, {"a": 1, "b": 2})
    transposed = pytree.tree_transpose_map(lambda n: [[n]], (1, 2), inner_treespec=spec_of([0]))
    assert transposed == [([1], [2])]
