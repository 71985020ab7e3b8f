"""`treespec diff LOG` on errors that the libraries really raise."""

import enum
import traceback
from collections import OrderedDict, UserDict, defaultdict, deque, namedtuple
from dataclasses import dataclass

import jax
import optree
import pytest
import torch
from flax import nnx
from flax.core import FrozenDict
from litdata.streaming.writer import BinaryWriter
from torch.fx.immutable_collections import immutable_list

from treespec_lsp.cli import main
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.logs.reading.errors import find_structures

Point = namedtuple("Point", "x y")
X = torch.ones(1)


class Band(enum.Enum):
    LOW = "<low>"


@dataclass
class Frame:
    pixels: object
    depth: object = None


torch.export.register_dataclass(Frame)


class Count(torch.nn.Module):
    def forward(self, *args, **kwargs):
        return torch.utils._pytree.tree_leaves((args, kwargs))[0] + 1


@pytest.fixture
def answer(tmp_path, capsys):
    def run(failing):
        with pytest.raises(Exception) as caught:
            failing()
        lines = "".join(traceback.format_exception(caught.value, chain=False)).splitlines()
        log = tmp_path / "serve.log"
        log.write_text("\n".join(f"[rank0]: {line}" for line in ["ready", *lines, "bye (1)"]))
        assert main(["diff", str(log)]) == 1
        return capsys.readouterr().out

    return run


def many(odd):
    layers = [{"w": X, "b": [X]} for _ in range(80)]
    layers[57]["b"] = odd
    return layers


def mixed(odd):
    return {Band.LOW: Point(X, OrderedDict(a=defaultdict(list, {"it's": deque([odd])})))}


@pytest.mark.parametrize(
    ("exported", "given", "line"),
    [
        ((many([X]),), (many((X,)),), "args[0][57]['b']: expected list, found tuple"),
        (
            (X, X, X),
            ([X, X, X],),
            "args[0] is a list holding the 3 expected arguments; unpack it with *",
        ),
        (
            ({"ids": X},),
            (UserDict(ids=X),),
            "args[0]: expected a dict with the keys ['ids'], found a leaf",
        ),
        ((Frame(X, X),), (Frame(X),), "args[0].depth: Frame lacks 'depth'"),
        ((mixed(X),), (mixed([X]),), """[1]['a']["it's"][0]: expected a leaf, found list"""),
    ],
)
def test_torch(answer, exported, given, line):
    module = torch.export.export(Count(), exported).module(check_guards=False)

    (said,) = answer(lambda: module(*given)).splitlines()

    assert line in said


@pytest.mark.parametrize(
    ("carry", "returned", "line"),
    [
        (
            {"a": [1.0, None], "b": 2.0},
            {"a": (1.0, None), "b": 2.0},
            "['a']: expected list, found tuple",
        ),
        (
            Point(1.0, OrderedDict(k=(1.0,))),
            Point(1.0, OrderedDict(k=())),
            "[1]['k']: expected tuple with 1",
        ),
    ],
)
def test_jax(answer, carry, returned, line):
    def failing():
        jax.jvp(lambda value: value, (carry,), (returned,))

    (said,) = answer(failing).splitlines()

    assert line in said


J = jax.numpy.ones(2)
AB, A = {"a": J, "b": J}, {"a": J}
T_AB, T_A = {"a": X, "b": X}, {"a": X}


def same(value):
    return value


def jvp(primal, tangent):
    return lambda: jax.jvp(same, (primal,), (tangent,))


def wrong_backward_rule():
    function = jax.custom_vjp(lambda tree: J)
    function.defvjp(lambda tree: (J, None), lambda _, cotangent: ({"a": cotangent},))
    jax.grad(lambda tree: function(tree).sum())(AB)


def wrong_forward_rule():
    function = jax.custom_jvp(same)
    function.defjvp(lambda primals, tangents: (primals[0], A))
    jax.jvp(function, (AB,), (AB,))


def linear(**options):
    return nnx.Linear(2, 2, rngs=nnx.Rngs(0), **options)


def transposed(library):
    outer, inner = library.tree_structure([0]), library.tree_structure(AB)
    return lambda: library.tree_transpose(outer, inner, [A])


LACKS_B = {
    "torch.func.jvp": lambda: torch.func.jvp(same, (T_AB,), (T_A,)),
    "torch.func.vjp": lambda: torch.func.vjp(same, T_AB)[1](T_A),
    "OrderedDict": lambda: torch.func.vjp(same, OrderedDict(T_AB))[1](OrderedDict(T_A)),
    "torch.func.linearize": lambda: torch.func.linearize(same, T_AB)[1](T_A),
    "torch.vmap in_dims": lambda: torch.vmap(same, ({"c": 0, "a": 0},))({**T_AB, "c": [X, X]}),
    "torch.vmap out_dims": lambda: torch.vmap(same, out_dims={"a": 0})(T_AB),
    "jax.jvp": jvp(AB, A),
    "jax.linearize": lambda: jax.linearize(same, AB)[1](A),
    "jax.linear_transpose": lambda: jax.linear_transpose(same, AB)(A),
    "jax.custom_vjp": wrong_backward_rule,
    "jax.custom_jvp": wrong_forward_rule,
    "jax.lax.custom_root": lambda: jax.lax.custom_root(lambda _: A, AB, max, max),
    "jax.lax.reduce": lambda: jax.lax.reduce(A, AB, max, [0]),
    "jax.tree_transpose": transposed(jax.tree_util),
    "jax flatten_up_to": lambda: jax.tree.structure(AB).flatten_up_to(A),
    "FrozenDict": jvp(FrozenDict(AB, c=J), FrozenDict(A, c=J)),
    "nnx.State": jvp(nnx.State({**AB, "c": J}), nnx.State({**A, "c": J})),
    "optree.tree_map": lambda: optree.tree_map(max, AB, A),
    "optree.tree_transpose": transposed(optree),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LACKS_B)
def test_each_wording_has_its_sides_the_right_way_round(answer, name):
    (said,) = answer(LACKS_B[name]).splitlines()

    assert "['b']: " in said
    assert said.endswith("lacks 'b'")


def test_a_module_is_compared_by_the_names_of_its_attributes(answer):
    said = answer(jvp(linear(), linear(precision="high")))

    assert "Linear differs at ['precision']: expected None, found 'high'" in said


@pytest.mark.parametrize(
    ("failing", "line"),
    [
        (lambda: torch.func.vjp(same, X)[1]((X, X)), "expected a leaf, found tuple"),
        (
            lambda: torch.func.jvp(same, ([X],), (immutable_list([X]),)),
            "expected list, found immutable_list",
        ),
        (jvp(FrozenDict({(0, 1): J, (0, 2): J}), FrozenDict({(0, 2): J})), "lacks (0, 1)"),
        (jvp(*(nnx.to_flat_state(nnx.State(it)) for it in (AB, {"b": J}))), "lacks ('a',)"),
        (jvp(nnx.List([nnx.data(AB)]), nnx.List([nnx.data(A)])), "[0][0]['b']: dict lacks"),
    ],
)
def test_no_further_difference_is_invented(answer, failing, line):
    (said,) = answer(failing).splitlines()

    assert line in said
    assert "addresses" not in said


@pytest.mark.parametrize(
    "failing",
    [
        lambda: jax.export.export(jax.jit(same))(AB).call(A),
        lambda: jax.jit(same).lower(AB).compile()(A),
        lambda: jax.vjp(same, AB)[1](A),
        lambda: jax.tree.map(max, AB, A),
        lambda: jax.lax.cond(True, lambda: AB, lambda: A),
    ],
)
def test_jaxs_prose_is_pointed_to(treespec, failing):
    with pytest.raises((TypeError, ValueError)) as caught:
        failing()

    assert "JAX's own message" in treespec("explain", "-", stdin=str(caught.value)).err


def test_a_spec_that_is_one_leaf(treespec):
    with pytest.raises(ValueError) as caught:
        torch.utils._pytree.tree_structure(0).unflatten([1, 2])

    assert "1 leaf was given 2" in treespec("explain", "-", stdin=str(caught.value)).out


def test_keywords(answer):
    module = torch.export.export(Count(), (X,), {"a": X, "b": X, "c": X}).module()

    (said,) = answer(lambda: module(X, c=X, a=X)).splitlines()

    assert "the keyword argument 'b' is missing" in said


def test_an_unflattened_module(treespec, capsys):
    module = torch.export.unflatten(torch.export.export(Count(), (T_AB,)))
    with pytest.raises(TypeError):
        module(T_A)

    assert (
        "args[0]['b']: dict lacks 'b'" in treespec("diff", "-", stdin=capsys.readouterr().out).out
    )


@pytest.mark.parametrize(
    ("sample", "chunk_size", "line"),
    [
        ({"a": 1}, 4, "sample['b']: dict lacks 'b'"),
        ({"a": 1, "b": 2.5}, 4, "float"),
        ({"a": 1, "b": 2}, 8, "config['chunk_size']: expected 4, found 8"),
    ],
)
def test_litdata_merge(answer, tmp_path, sample, chunk_size, line):
    for rank, (item, size) in enumerate([({"a": 1, "b": 2}, 4), (sample, chunk_size)]):
        writer = BinaryWriter(str(tmp_path), chunk_size=size)
        writer._rank = rank
        writer[0] = item
        writer.done()

    (said,) = answer(writer._merge_no_wait).splitlines()

    assert line in said


@pytest.mark.parametrize("library", [jax.tree_util, optree, torch.utils._pytree])
def test_every_printed_container_has_the_paths_that_its_library_gives(library):
    tree = {
        "plain": [1, (2,), None, (), [], {}],
        "keys": [{(0, 1): 1}, {-1.5: 1}, {'it\'s "a": [*,\n': 1}, {b"x": 1}],
        "ordered": [OrderedDict(z=1, a=2), OrderedDict()],
        "default": defaultdict(list, z=1, a=2),
        "queue": [deque([1], 3), deque()],
    }
    if library is optree:
        paths = [accessor.codify("") for accessor in optree.tree_accessors(tree)]
    else:
        paths = [library.keystr(path) for path, _ in library.tree_flatten_with_path(tree)[0]]

    (structure,) = find_structures(f"it is {library.tree_structure(tree)}.").values()

    assert [row.key_path for row in leaf_rows(structure.contract)] == paths
