"""What each cause of an error means in general, in the record that rules have.

The peer tests run each example: the bad one raises such an error, and the good one does not.
"""

from treespec_lsp.logs.explaining.cause_record import BATCH, REGISTER, cause
from treespec_lsp.logs.explaining.load_causes import LOAD_CAUSES

_MODEL = """\
import torch

class Model(torch.nn.Module):
    def forward(self, batch, scale=1):
        return torch.utils._pytree.tree_leaves(batch)[0] * scale

x = torch.ones(2)
"""
_CONVERTING = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x.to(torch.float16)

torch.export.export(Model(), (torch.ones(2),)).module()(torch.ones(2, dtype={}))
"""
_CHECKPOINT = """\
import os
import orbax.checkpoint as ocp

checkpointer = ocp.PyTreeCheckpointer()
checkpointer.save(os.path.abspath("data"), {"bias": 1.0})
checkpointer.restore(os.path.abspath("data"), item={{}: 0.0})
"""
_WORKERS = """\
import os
from litdata.streaming.writer import BinaryWriter

os.mkdir("data")
os.environ["DATA_OPTIMIZER_NUM_WORKERS"] = "2"
for rank, sample in [("1", {}), ("0", {"id": 1, "score": 0.5})]:
    os.environ["DATA_OPTIMIZER_GLOBAL_RANK"] = rank
    writer = BinaryWriter("data", chunk_size=4)
    writer[0] = sample
    writer.done()
writer.merge()
"""
_STORE_A_SIGNATURE = "Read `treespec signature MODEL` before you write a call."
_REGISTER_BESIDE = "Register each class beside its definition, under a literal name."


_RECORDS = (
    cause(
        "call-mismatch",
        "An exported program takes only the structure that it was exported with: the same "
        "containers, of the same lengths and with the same keys.",
        ["A tuple became a list on its way through JSON.", "A batch has gained a key."],
        "Pass the structure that was exported, or export again with this one.",
        _STORE_A_SIGNATURE,
        [],
        _MODEL + "torch.export.export(Model(), ([x],)).module()({})\n",
        ("(x,)", "[x]"),
    ),
    cause(
        "keyword-mismatch",
        "An exported program takes each argument just as the example call passed it, by position "
        "or by keyword. Default values are gone.",
        ["A positional argument is passed by its name.", "An optional argument is left out."],
        "Pass exactly the keywords that were exported, or export again with these.",
        _STORE_A_SIGNATURE,
        [],
        _MODEL + "torch.export.export(Model(), (x,)).module()({})\n",
        ("batch=x", "x"),
    ),
    cause(
        "guard-failed",
        "Exporting fixes every size and every Python value that is not declared dynamic, and "
        "records conditions on the dynamic ones. Each call is checked against them.",
        ["The batch size differs from the example's.", "A flag or a number has another value."],
        "Pass inputs that meet the condition, or export again with wider `dynamic_shapes`.",
        _STORE_A_SIGNATURE,
        [],
        _MODEL + "torch.export.export(Model(), (x,){}).module()(torch.ones(3))\n",
        ("", ', dynamic_shapes=[{0: torch.export.Dim("n")}]'),
    ),
    cause(
        "structure-mismatch",
        "The operation pairs the leaves of two trees, so both need the same containers, keys and "
        "static data.",
        ["One tree leaves out an entry.", "One has a list where the other has a tuple."],
        "Build both trees in the same way.",
        "Derive one tree from the other with `tree_map`.",
        [],
        'import jax\n\njax.jvp(lambda p: p["a"], ({"a": 1.0, "b": 1.0},), ({},))\n',
        ('{"a": 1.0}', '{"a": 1.0, "b": 0.0}'),
    ),
    cause(
        "prefix-mismatch",
        "One value in a prefix may stand for a whole subtree. Wherever the prefix has a container, "
        "though, the tree needs the same one, with the same length or keys.",
        ["A dict of axes lists only the keys that are mapped."],
        "Make the prefix's containers match, or put a single value in place of one.",
        "Derive the prefix from the tree with `tree_map`.",
        [],
        "import torch\n\nx = torch.ones(2)\n"
        'torch.vmap(lambda p: p["a"], ({},))({"a": x, "b": x})\n',
        ('{"a": 0}', '{"a": 0, "b": None}'),
    ),
    cause(
        "key-mismatch",
        "Trees that are mapped together need the same keys in each dict. The error does not say "
        "where in the trees this dict is.",
        ["Parameters were restored from a checkpoint of an older model."],
        "Give both dicts the same keys.",
        "Compare checkpoints with `treespec diff` when the model changes.",
        [],
        'import jax\n\njax.tree.structure({"gate": 1}).flatten_up_to({})\n',
        ('{"router": 1}', '{"gate": 2}'),
    ),
    cause(
        "leaf-count-mismatch",
        "Rebuilding a tree takes exactly one value for each leaf of its spec.",
        ["`None` values were dropped, though torch counts them as leaves."],
        "Pass one value for each leaf, in this order.",
        "Keep a list of leaves together with the spec that flattening gave.",
        [],
        "import torch.utils._pytree as pytree\n\n"
        "pytree.tree_unflatten({}, pytree.tree_structure([1, None]))\n",
        ("[1]", "[1, None]"),
    ),
    cause(
        "worker-mismatch",
        "Each LitData worker records the structure and the encodings of its first sample, and the "
        "merge refuses workers that disagree. It has deleted the first worker's index by then.",
        ["A field is optional, or a list varies in length.", "A value is an int in some samples."],
        "Give every sample the same keys, order and types, and write the data set again.",
        "Run `treespec check` on the workers' folder before merging.",
        ["container-mismatch"],
        _WORKERS,
        ('{"id": 2}', '{"id": 2, "score": 0.0}'),
    ),
    cause(
        "checkpoint-mismatch",
        "Orbax restores each array into the place of the target that has the same path, so the "
        "target needs the keys, lengths and shapes that were saved.",
        ["A parameter was renamed, added or resized after the checkpoint was written."],
        "Give the target the saved structure. To restore only the paths that it has, pass "
        "`partial_restore=True`.",
        "Read the saved structure with `treespec show CHECKPOINT`.",
        [],
        _CHECKPOINT,
        ('"offset"', '"bias"'),
    ),
    cause(
        "input-mismatch",
        "A model is made for the number of inputs, the dtypes and the ranks of the example call, "
        "and for its sizes unless they were declared dynamic.",
        ["NumPy gives float64 where the export had float32.", "The batch axis is missing."],
        "Pass inputs like those of the example call, or export again with these.",
        _STORE_A_SIGNATURE,
        [],
        _CONVERTING,
        ("torch.float64", "torch.float32"),
    ),
    cause(
        "unsupported-use",
        "An exported program is a fixed graph, and no longer the `nn.Module` that it was made of.",
        ["Code that was written for the original model is given the loaded one."],
        "Call `.module()` on the program, and only call what that gives.",
        "Run `treespec check` on the Python that loads the model.",
        [],
        _MODEL + "torch.export.export(Model(), (x,)){}(x)\n",
        ("", ".module()"),
    ),
    cause(
        "unregistered-class",
        "torch looks inside only the classes that are registered as pytree nodes, so it cannot "
        "find the tensors in this one.",
        ["A model takes or returns a dataclass.", "A subclass of a registered class is passed."],
        "Register the class before exporting, or use tensors in a dict or tuple in its place.",
        _REGISTER_BESIDE,
        ["unregistered-type"],
        BATCH + _MODEL + "{}torch.export.export(Model(), (Batch(x),))\n",
        ("", REGISTER),
    ),
    cause(
        "no-serialized-name",
        "A file holds a name in place of each custom class, namedtuples included. Exporting works "
        "without one, but saving does not.",
        ["The class was registered only for `tree_map`.", "A model returns a namedtuple."],
        "Register the class with a serialized name, which the loader then registers too.",
        _REGISTER_BESIDE,
        ["unregistered-type"],
        BATCH + _MODEL + "pytree.register_dataclass(Batch{})\n"
        'torch.export.save(torch.export.export(Model(), (Batch(x),)), "model.pt2")\n',
        ("", ', serialized_type_name="shop.Batch"'),
    ),
    cause(
        "no-flatten-with-keys",
        "`torch.export` names each input by its path, so it needs a key for each child of a node.",
        ["The class was registered only for `tree_map`."],
        "Pass `flatten_with_keys_fn`: it gives `(key, child)` pairs, such as "
        '`(pytree.GetAttrKey("tokens"), batch.tokens)`, and the same context as `flatten_fn`.',
        "Register a dataclass with `torch.export.register_dataclass`, which gives the keys.",
        [],
        BATCH + _MODEL + "pytree.register_pytree_node(\n    Batch,\n"
        "    lambda batch: ([batch.tokens], None),\n    lambda children, _: Batch(*children),\n"
        "{})\ntorch.export.export(Model(), (Batch(x),))\n",
        (
            "",
            "    flatten_with_keys_fn=lambda batch: "
            '([(pytree.GetAttrKey("tokens"), batch.tokens)], None),\n',
        ),
    ),
)

CAUSES = {record.name: record for record in _RECORDS} | LOAD_CAUSES
