"""Fresh exports from torch: we agree with it on sound ones, and catch each broken cross-check."""

import json
import logging
import zipfile
from dataclasses import dataclass
from typing import NamedTuple

import pytest
import torch
import torch.utils._pytree as torch_pytree
from torch.export.pt2_archive._package import package_pt2

from tests.building import ROOT, diagnostics, node, root_signature, specs_in, torch_spec, zipped
from treespec_lsp import check
from treespec_lsp.cli import main
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import caption

DECLARED = {"known_types": ["exported.*"], "source_roots": []}


class Pair(NamedTuple):
    left: torch.Tensor
    right: torch.Tensor


@dataclass
class Options:
    gain: torch.Tensor
    bias: torch.Tensor | None = None


torch_pytree._register_namedtuple(Pair, serialized_type_name="exported.Pair")
torch.export.register_dataclass(Options, serialized_type_name="exported.Options")


class Block(torch.nn.Module):
    def forward(self, values, *, scale):
        return {"sum": (values[0] + values[1]) * scale, "none": None}


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.block = Block()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, pair, *rest, options, label, **more):
        self.calls.add_(1)
        total = self.block([pair.left, pair.right], scale=options.gain)["sum"]
        return Pair(total + rest[0], rest[1] * more["extra"]), {"length": len(label)}


ARGS = (Pair(torch.ones(4, 2), torch.ones(4, 2)), torch.ones(2), torch.ones(5, dtype=torch.int32))
KWARGS = {"extra": torch.ones(()), "label": "a", "options": Options(torch.ones(2))}


@pytest.fixture(autouse=True)
def without_warnings():
    """torch logs a malformed warning when it unpickles custom inputs, and pytest would raise it."""
    logging.disable(logging.WARNING)
    yield
    logging.disable(logging.NOTSET)


@pytest.fixture(scope="module")
def program():
    return torch.export.export(Model(), ARGS, KWARGS, preserve_module_call_signature=("block",))


@pytest.fixture(scope="module")
def saved(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.pt2"
    torch.export.save(program.run_decompositions(), path)
    return path


def test_a_fresh_export_is_clean_and_has_torchs_paths(saved):
    loaded = torch.export.load(saved)
    specs = {spec.name: spec for spec in specs_in(saved.read_bytes(), saved)}

    assert check(saved, DECLARED).diagnostics == []
    assert list(specs) == ["in_spec", "out_spec", "model.block/in_spec", "model.block/out_spec"]
    for name, theirs in {
        "in_spec": loaded.call_spec.in_spec,
        "out_spec": loaded.call_spec.out_spec,
    }.items():
        pairs, _ = torch_pytree.tree_flatten_with_path(theirs.unflatten(range(theirs.num_leaves)))
        paths = [torch_pytree.keystr(path) for path, _ in pairs]
        assert [row.key_path for row in leaf_rows(specs[name].contract)] == paths
    inputs = specs["in_spec"]
    assert {
        row.label: caption(inputs.contract.leaf(n))
        for n, row in enumerate(leaf_rows(inputs.contract))
    } == {
        "pair.left": "float32[4, 2]",
        "pair.right": "float32[4, 2]",
        "rest_0": "float32[2]",
        "rest_1": "int32[5]",
        "extra": "float32[]",
        "label": "= 'a'",
        "options.gain": "float32[2]",
    }


class Margin(torch.nn.Module):
    def forward(self, books, *, scale):
        return (books["income"] - books["cost"]) * scale


def export_margin(*keys, **options):
    books = {key: torch.ones(3) for key in keys}
    return torch.export.export(Margin(), (books,), {"scale": torch.ones(1)}, **options)


def test_several_programs_and_dynamic_sizes(program, tmp_path):
    rows = {0: torch.export.Dim("rows")}
    shapes = {"books": {"income": rows, "cost": rows}, "scale": None}
    path = tmp_path / "both.pt2"
    programs = {"first": program, "margin": export_margin("income", "cost", dynamic_shapes=shapes)}
    package_pt2(str(path), exported_programs=programs)

    specs = {spec.name: spec for spec in specs_in(path.read_bytes(), path)}

    assert check(path, DECLARED).diagnostics == []
    assert {"first/in_spec", "first.block/out_spec", "margin/in_spec"} < set(specs)
    assert specs["margin/in_spec"].contract.leaf(0).dimensions[0].name.startswith("s")


def edit_spec(signature, key, change):
    root = json.loads(signature[key])[1]
    change(root)
    signature[key] = torch_spec(root)


def drop_last_child(parent):
    parent["children_spec"].pop()


def submodule(data):
    return data["graph_module"]["module_call_graph"][1]["signature"]


# Each breakage, and whether torch is known to trip over it.
BREAKAGES = {
    "not a call": (
        lambda data: edit_spec(
            root_signature(data), "in_spec", lambda n: n.update(type="builtins.list")
        ),
        True,
    ),
    "inputs": (lambda data: data["graph_module"]["signature"]["input_specs"].pop(), True),
    "outputs": (lambda data: edit_spec(root_signature(data), "out_spec", drop_last_child), True),
    "argument names": (lambda data: root_signature(data)["forward_arg_names"].pop(0), True),
    "submodule inputs": (lambda data: submodule(data)["inputs"].pop(), False),
    "submodule outputs": (lambda data: submodule(data)["outputs"].pop(), False),
    "namedtuple fields": (
        lambda data: data["graph_module"]["treespec_namedtuple_fields"]["exported.Pair"][
            "field_names"
        ].pop(),
        False,
    ),
}


@pytest.mark.parametrize("name", BREAKAGES)
def test_each_broken_cross_check_is_caught(saved, tmp_path, name):
    damage, torch_fails = BREAKAGES[name]
    with zipfile.ZipFile(saved) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    data = json.loads(members["model/models/model.json"])
    damage(data)
    path = tmp_path / "broken.pt2"
    path.write_bytes(zipped(members | {"model/models/model.json": json.dumps(data)}))

    assert {each.rule for each in check(path, DECLARED).diagnostics} == {"container-mismatch"}
    if torch_fails:
        assert torch.export.load(saved).module()(*ARGS, **KWARGS)
        with pytest.raises(Exception):  # noqa: B017  torch raises half a dozen kinds.
            torch.export.load(path).module()(*ARGS, **KWARGS)


class Wide(torch.nn.Module):
    def forward(self, books, unused):
        return {"margin": books["income"] - books["cost"], "rest": (books["cost"] * 2,)}


def test_a_compiled_package_and_what_a_reordered_dict_does_to_it(tmp_path, capsys):
    # So many arguments make torch split the spec into several literals.
    unused = list(range(400))
    books = {"income": torch.tensor([10.0]), "cost": torch.tensor([3.0])}
    swapped = dict(reversed(books.items()))
    package, baseline = tmp_path / "compiled.pt2", tmp_path / "swapped.pt2"
    exported = torch.export.export(Wide(), (books, unused))
    torch._inductor.aoti_compile_and_package(exported, package_path=str(package))
    torch.export.save(torch.export.export(Wide(), (swapped, unused)), baseline)

    inputs, outputs = specs_in(package.read_bytes(), package)
    run = torch._inductor.aoti_load_package(str(package))

    assert len(inputs.embedding.pieces) > 1
    assert inputs.embedding.text == torch_pytree.treespec_dumps(exported.call_spec.in_spec)
    assert check(package, DECLARED).diagnostics == []
    assert (run(books, unused)["margin"], run(swapped, unused)["margin"]) == (7, -7)
    assert main(["diff", str(package), str(baseline)]) == 1
    assert "leaves 0 and 1 trade places" in capsys.readouterr().out

    wrapper = tmp_path / "wrapper.cpp"
    wrapper.write_text(outputs.document.text.replace("outputs_info_[1].name", "//"))
    assert [each.rule for each in check(wrapper, DECLARED).diagnostics] == ["container-mismatch"]


def test_every_dtype_and_layout_of_torch_is_taken_in_a_tagged_context():
    kinds = torch.dtype | torch.layout
    tags = [
        {"_t": type(v).__name__, "n": n} for n, v in vars(torch).items() if isinstance(v, kinds)
    ]
    context = json.dumps({"_t": "obj", "p": "shop:Cache", "s": {"all": tags}})

    assert len(tags) > 50
    assert diagnostics(torch_spec(node("shop:Cache", context))) == []


def test_a_checkpoint_is_named_as_one(tmp_path):
    for is_zip in (True, False):
        torch.save({"w": torch.ones(1)}, tmp_path / "m.pt", _use_new_zipfile_serialization=is_zip)

        assert "torch.save" in check(tmp_path / "m.pt", DECLARED).diagnostics[0].message


def test_torch_loads_the_good_examples_and_not_the_broken_one(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    __import__("shop.data")

    assert torch.export.load(ROOT / "examples/good/model.pt2").call_spec.in_spec.num_leaves == 4
    with pytest.raises(RuntimeError):
        torch.export.load(ROOT / "examples/broken/model.pt2")
