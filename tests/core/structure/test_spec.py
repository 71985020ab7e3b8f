"""`TreeSpec`, its constructors and the queries on it."""

import pickle
import time

import pytest

import treespec_core as pytree
from tests.core.samples import Box, Layer, Pair, Plain, Point
from treespec_core import tree_structure as spec_of

LEAF = pytree.treespec_leaf()


def test_specs_of_two_namespaces_do_not_mix():
    for namespace in "ab":
        pytree.register_generic(Plain, namespace=namespace)
    first, second = (spec_of(Plain(x=0), namespace=namespace) for namespace in "ab")
    assert first != second
    assert "namespace 'b'" in pytree.treespec_diff(first, second)[0].actual
    for mix in (first.compose, lambda other: pytree.treespec_list([first, other])):
        with pytest.raises(ValueError, match="namespace: 'a' and 'b'"):
            mix(second)


def test_a_spec_cannot_be_changed():
    spec = spec_of(Box([0], {"sizes": [1]}))
    for name in ("num_leaves", "_nodes", "other"):
        with pytest.raises(AttributeError):
            setattr(spec, name, 1)
        with pytest.raises(AttributeError):
            delattr(spec, name)
    spec.context["sizes"].append(2)
    spec.entries().clear()
    assert spec == spec_of(Box([0], {"sizes": [1]}))


def test_key_order_counts_in_equality_but_not_in_prefixes():
    first, second = spec_of({"a": 0, "b": 0}), spec_of({"b": 0, "a": 0})
    deeper = spec_of({"b": [0], "a": 0})
    assert first != second
    assert first <= second <= first < deeper
    assert deeper > second and deeper.is_suffix(first, strict=True)
    assert not (first < second or deeper <= first or first <= spec_of([0, 0]))
    assert first.broadcast_to_common_suffix(deeper) == spec_of({"a": 0, "b": [0]})


def test_the_parts_of_a_spec():
    spec = spec_of(Layer([0, 0], "relu"))
    assert (spec.type, spec.kind, spec.num_nodes, spec.num_children) == (Layer, "custom", 4, 1)
    assert spec.context == {"fields": ("weight",), "meta": {"config": "relu"}}
    assert (spec.entry(-1), spec.children()) == ("weight", [spec_of([0, 0])])
    assert (spec.is_one_level(), spec.one_level()) == (False, spec_of(Layer(0, "relu")))
    assert (LEAF.type, LEAF.one_level(), LEAF.is_one_level()) == (None, None, False)
    assert not spec_of([]).is_leaf() and spec_of([]).is_leaf(strict=False)
    assert spec_of(time.gmtime()).kind == "structseq"
    assert not isinstance(spec, pytree.LeafSpec)
    with pytest.raises(IndexError, match="the root has 1 child"):
        spec.child(1)


def test_transform_replaces_nodes_and_leaves():
    spec = spec_of({"a": 0, "b": (0, 0)})
    as_lists = spec.transform(lambda node: pytree.treespec_list(node.children()))
    assert as_lists == spec_of([0, [0, 0]])
    assert spec.transform(f_leaf=lambda _: as_lists) == spec.compose(as_lists)
    with pytest.raises(ValueError, match="one level with 2 leaves"):
        spec.transform(lambda _: LEAF)


def test_unflatten_states_both_counts_and_leaves_its_input_alone():
    leaves = [1, 2, 3]
    with pytest.raises(ValueError, match="has 2 leaves, but got 3"):
        pytree.tree_unflatten(spec_of([0, 0]), leaves)
    assert pytree.tree_unflatten(spec_of([0, 0, 0]), leaves) == leaves == [1, 2, 3]
    with pytest.raises(TypeError, match="expected a TreeSpec, got list"):
        pytree.tree_unflatten(leaves, spec_of([0, 0, 0]))


@pytest.mark.parametrize("entry", ["y", 1, pytree.GetAttrKey("y"), pytree.SequenceKey(1)])
def test_a_namedtuple_s_field_has_four_spellings(entry):
    assert pytree.entry_to_slice(spec_of(Point(0, [0, 0])), entry) == slice(1, 3)


def test_a_path_that_leads_nowhere_says_where_it_ends():
    with pytest.raises(ValueError, match=r"Pair at \['p'\] has no entry 'up'; it has 'left', 'ri"):
        pytree.path_to_slice(spec_of({"p": Pair(0, 0)}), ("p", "up"))


def test_subspecs_open_a_custom_node_only_at_the_root():
    maps = pytree.treespec_subspecs(spec_of(Pair(Pair(0, 0), [0])))
    assert list(maps.path_to_spec) == [(), ("left",), ("right",), ("right", 0)]


def test_an_empty_template_needs_no_registration():
    spec = spec_of([Pair(0, Point(0, 0))])
    assert pytree.treespec_empty_template(spec, keep_custom=True) == [Pair(None, Point(None, None))]
    unresolved = pytree.treespec_loads(pytree.treespec_dumps(spec), resolve=False)
    assert pytree.treespec_empty_template(unresolved) == [[None, [None, None]]]


def test_widest_reports_a_spec_that_is_no_prefix():
    with pytest.raises(ValueError, match="at least one"):
        pytree.treespec_widest([])
    with pytest.raises(pytree.StructureError) as caught:
        pytree.treespec_widest([spec_of([[0], 0]), spec_of([0, [0, 0]])])
    assert str(caught.value) == (
        "TreeSpec([[*], *]) is not a prefix of the widest, TreeSpec([*, [*, *]]), at [0]: "
        "expected list with 1 child, found a leaf"
    )


def test_constructors_check_their_children():
    with pytest.raises(ValueError, match=r"TreeSpec at \['a'\], found int"):
        pytree.treespec_dict(a=1)
    with pytest.raises(ValueError, match="none_is_leaf"):
        pytree.treespec_list([LEAF], none_is_leaf=False)
    with pytest.raises(ValueError, match="expected a namedtuple"):
        pytree.treespec_namedtuple((LEAF,))
    assert pytree.treespec_from_collection(Pair(LEAF, spec_of([]))) == spec_of(Pair(0, []))


def test_a_wide_container_prints_one_child_a_line():
    spec = spec_of({"short": (0,), "long": [Point(0, 0)] * 6})
    points = "    Point(x=*, y=*),\n" * 6
    assert (
        pytree.treespec_pprint(spec)
        == f"TreeSpec({{\n  'short': (*,),\n  'long': [\n{points}  ],\n}})"
    )


def test_keys_are_values():
    keys = (pytree.SequenceKey(0), pytree.MappingKey(0), pytree.GetAttrKey("a"))
    assert len({*keys, *pickle.loads(pickle.dumps(keys))}) == 3
    (accessor, _) = pickle.loads(pickle.dumps(pytree.tree_accessors(Point(1, 2))))
    assert (accessor.path, accessor.codify()) == ((0,), ".x")


def test_a_position_may_be_anything_with_an_index():
    class Second:
        def __index__(self):
            return 1

    spec = spec_of({"a": 0, "b": [0]})
    assert (spec.entry(Second()), spec.child(Second())) == ("b", spec_of([0]))
    with pytest.raises(IndexError, match="no child 1"):
        spec.child(1).entry(Second())
    with pytest.raises(TypeError, match="integer"):
        spec.entry(1.0)


@pytest.mark.parametrize("shadowed", [Pair, Point])
@pytest.mark.parametrize(
    "combine",
    [
        lambda plain, scoped: plain.compose(scoped),
        lambda plain, scoped: scoped.compose(plain),
        lambda plain, scoped: plain.transform(None, lambda _: scoped),
        lambda plain, scoped: pytree.treespec_list([plain, scoped]),
        lambda plain, scoped: pytree.treespec_from_collection(Plain(a=plain), namespace="lab"),
        lambda plain, scoped: pytree.treespec_list([plain, LEAF]).broadcast_to_common_suffix(
            pytree.treespec_list([LEAF, scoped])
        ),
        lambda plain, scoped: pytree.tree_transpose(plain, scoped, [0, 0]),
    ],
)
def test_specs_do_not_mix_where_the_namespace_shadows_a_global_type(combine, shadowed):
    pytree.register_generic(Plain, namespace="lab")
    plain, scoped = spec_of(shadowed(0, 0)), spec_of(Plain(a=0), namespace="lab")
    combine(plain, scoped)
    pytree.register_pytree_node(shadowed, lambda _: ((2, 1), None), print, namespace="lab")
    with pytest.raises(ValueError, match=f"disagree on {shadowed.__name__}: .* namespace 'lab'"):
        combine(plain, scoped)


def test_keys_that_python_finds_equal_give_equal_specs_with_their_own_text():
    specs = [spec_of({key: 0}) for key in (1, True, 1.0)]
    assert len(set(specs)) == 1
    assert len(set(map(pytree.treespec_dumps, specs))) == 3
