"""What each cause of an error means in general, in the record that rules have.

The peer tests run each example: the bad one raises such an error, and the good one does not.
"""

from collections.abc import Sequence

from treespec_lsp.logs.reading.wordings import Cause
from treespec_lsp.rules.framework.records import Rule

_MODEL = """\
import torch

class Model(torch.nn.Module):
    def forward(self, batch, scale=1):
        return torch.utils._pytree.tree_leaves(batch)[0] * scale

x = torch.ones(2)
"""
_BATCH = """\
import dataclasses
import torch.utils._pytree as pytree

@dataclasses.dataclass
class Batch:
    tokens: object

"""
_REGISTER = 'pytree.register_dataclass(Batch, serialized_type_name="shop.Batch")\n'
_OPERATOR = """\
import torch

@torch.library.custom_op("shop::boost", mutates_args=())
def boost(x: torch.Tensor) -> torch.Tensor:
    return x * 2

boost.register_fake(torch.empty_like)
"""
_LOAD = 'import torch\n{}\ntorch.export.load("model.pt2")\n'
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


def _cause(
    name: Cause,
    meaning: str,
    situations: Sequence[str],
    solution: str,
    prevention: str,
    related: Sequence[str],
    script: str,
    versions: tuple[str, str],
    **other_files: str,
) -> Rule:
    """The summary, the message pattern and the triggers come from the log."""
    files = {f"{module}.py": text for module, text in other_files.items()}
    bad, good = ({"main.py": script.replace("{}", each), **files} for each in versions)
    return Rule(
        name, "error", "", "", meaning, (), situations, [solution], [prevention], related, bad, good
    )


_RECORDS = (
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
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
    _cause(
        "unknown-serialized-name",
        "A file holds only the name of a custom type. The loader looks it up among the types that "
        "its own process has registered, and imports nothing for that.",
        ["The registration is in the export script, which the serving code does not run."],
        "Register the type under this name before loading.",
        "Run `treespec check` on the file, with `--entry` set to the program that loads it.",
        ["unregistered-type", "conditional-registration"],
        _LOAD,
        ("", "import shop\n"),
        shop=_BATCH + _REGISTER,
    ),
    _cause(
        "unknown-operator",
        "A program names each operator that it calls. A custom one exists only once the code that "
        "defines it has run in the loading process.",
        ["The serving code does not import the package with the custom kernels."],
        "Import the module, or load the library, that defines the operator before loading.",
        "Run `treespec check` on the file, with `--entry` set to the program that loads it.",
        [],
        _LOAD,
        ("", "import shop\n"),
        shop=_OPERATOR,
    ),
    _cause(
        "unregistered-class",
        "torch looks inside only the classes that are registered as pytree nodes, so it cannot "
        "find the tensors in this one.",
        ["A model takes or returns a dataclass.", "A subclass of a registered class is passed."],
        "Register the class before exporting, or use tensors in a dict or tuple in its place.",
        _REGISTER_BESIDE,
        ["unregistered-type"],
        _BATCH + _MODEL + "{}torch.export.export(Model(), (Batch(x),))\n",
        ("", _REGISTER),
    ),
    _cause(
        "no-serialized-name",
        "A file holds a name in place of each custom class, namedtuples included. Exporting works "
        "without one, but saving does not.",
        ["The class was registered only for `tree_map`.", "A model returns a namedtuple."],
        "Register the class with a serialized name, which the loader then registers too.",
        _REGISTER_BESIDE,
        ["unregistered-type"],
        _BATCH + _MODEL + "pytree.register_dataclass(Batch{})\n"
        'torch.export.save(torch.export.export(Model(), (Batch(x),)), "model.pt2")\n',
        ("", ', serialized_type_name="shop.Batch"'),
    ),
    _cause(
        "no-flatten-with-keys",
        "`torch.export` names each input by its path, so it needs a key for each child of a node.",
        ["The class was registered only for `tree_map`."],
        "Pass `flatten_with_keys_fn`: it gives `(key, child)` pairs, such as "
        '`(pytree.GetAttrKey("tokens"), batch.tokens)`, and the same context as `flatten_fn`.',
        "Register a dataclass with `torch.export.register_dataclass`, which gives the keys.",
        [],
        _BATCH + _MODEL + "pytree.register_pytree_node(\n    Batch,\n"
        "    lambda batch: ([batch.tokens], None),\n    lambda children, _: Batch(*children),\n"
        "{})\ntorch.export.export(Model(), (Batch(x),))\n",
        (
            "",
            "    flatten_with_keys_fn=lambda batch: "
            '([(pytree.GetAttrKey("tokens"), batch.tokens)], None),\n',
        ),
    ),
)

CAUSES = {record.name: record for record in _RECORDS}
