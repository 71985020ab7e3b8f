"""Every row of the table has an example, in the words of the library or of an older version."""

import json
from itertools import chain

import pytest

from tests.logs.test_load_errors import ANSWERS, read
from treespec_core import tree_structure, treespec_dumps
from treespec_lsp.logs.reading.errors import find_error
from treespec_lsp.logs.reading.wordings import WORDINGS

# Wherever an error prints two structures, the found one lacks 'b'.
AB, A = "{'a': *, 'b': *}", "{'a': *}"
JAX_AB, JAX_A = f"PyTreeDef({AB})", f"PyTreeDef({A})"
TORCH_AB, TORCH_A = "TreeSpec(dict, ['a', 'b'], [*,\n  *])", "TreeSpec(dict, ['a'], [*])"
CONFIG_AB, CONFIG_A = (
    {"data_spec": treespec_dumps(tree_structure(dict.fromkeys(keys, 0)))} for keys in ("ab", "a")
)
CLASS = "<class 'shop.Batch'>"
EXAMPLES = {
    "call-mismatch": [
        f"Trying to flatten user inputs with exported input tree spec: \n{TORCH_AB}\n"
        f"but actually got inputs with tree spec of: \n{TORCH_A}.",
        f"Input treespec: {TORCH_A}.  Exported module treespec: {TORCH_AB}",
    ],
    "keyword-mismatch": ["Got the following keywords ['a'] but expected ['a', 'b']"],
    "structure-mismatch": [
        f"Real spec {TORCH_A} of object Batch(a=1) is different from expected spec {TORCH_AB}.",
        f"Got primals with structure {TORCH_AB} and tangents with structure {TORCH_A}",
        f"Expected the tangents {TORCH_A} to have the same argspec as the primals {TORCH_AB}",
        f"of outputs to the function. cotangents: {A}, primal output: {AB}",
        f"true branch tree_spec {TORCH_AB} vs false branch tree_spec {TORCH_A}.",
        f"primals have tree structure {JAX_AB} whereas tangents have tree structure {JAX_A}.",
        f"but got bwd output structure {JAX_A} for primal input structure {JAX_AB}.",
        f"linear inputs, got output structure {JAX_A} and input structure {JAX_AB}.",
        f"with equal container (pytree) structures, but got {JAX_AB} and {JAX_A} respectively.",
        f"solve() output pytree structure must match initial_guess, got {JAX_A} and {JAX_AB}.",
        f"carry output and input must have same type structure, got {JAX_A} and {JAX_AB}.",
        f"Tree structure of cotangent input {JAX_A}, does not match structure of primal output "
        f"{JAX_AB}.",
        f"Operands must have the same tree structure as init_values: {JAX_A} vs. {JAX_AB}",
        f"TypeError: Mismatch\n{JAX_A}\n != \n{JAX_AB}",
    ],
    "prefix-mismatch": [
        f"in_dims has structure {TORCH_A} but inputs has structure {TORCH_AB}.",
        f"out_dims has structure {TORCH_A} but outputs has structure {TORCH_AB}.",
        "must be a tree prefix of the corresponding value, got specification {'a': 0} for value "
        f"tree {JAX_AB}.",
    ],
    "key-mismatch": [
        "Dict key mismatch; expected keys: ['a', 'b']; dict: {'a': Array(1., dtype=float32)}.",
        "Dict key mismatch; expected keys: ['a', 'b']; present keys: ['a'].",
        "dictionary key mismatch; expected key(s): ['a', 'b'], got key(s): ['a'], missing",
    ],
    "worker-mismatch": [
        "The config isn't consistent between chunks. This shouldn't have happened."
        f"Found {CONFIG_AB}; {CONFIG_A}."
    ],
    "leaf-count-mismatch": [
        f"`leaves` has length 3 but the spec refers to a pytree that holds 2 items ({TORCH_AB})."
    ],
    "guard-failed": [
        "Guard failed: x.size()[0] == 2",
        "Expected input at *args[0].shape[0] to be <= 8, but got 9",
        "Expected input *args[0].shape[0] = 7 to be of the form 2*s0, where s0 is an integer",
        "Unexpected number of dimensions in input at *args[0].shape (expected torch.Size([2]), "
        "got torch.Size([2, 2]))",
    ],
    "unknown-serialized-name": [
        "Deserializing shop.Batch in pytree is not registered.",
        "Can't deserialize TreeSpec of namedtuple class shop.Batch because we couldn't find",
        "Cannot deserialize a PyTreeDef containing an unregistered type `shop.Batch`. Use",
    ],
    "unknown-operator": ["We failed to resolve torch.ops.shop.boost.default to an operator."],
    "unregistered-class": [
        f"Unsupported input type {CLASS}. Export only supports",
        f"one of the inputs with type `{CLASS}` is not supported or pytree-flattenable.",
        f"Found {CLASS} in output, which is not a known type.",
        f"Serializing {CLASS} in pytree is not registered.",
    ],
    "no-serialized-name": [
        f"No registered serialization name for {CLASS} found.",
        f"Can't serialize TreeSpec of namedtuple class {CLASS} because we didn't register",
        f"Cannot serialize PyTreeDef containing an unregistered type `{CLASS}`. Use",
    ],
    "no-flatten-with-keys": [f"Did not find a flatten_with_keys_fn for type: {CLASS}. Please"],
}
LOADING = "in load_pt2\n"
PICKLE = "in deserialize_torch_artifact\n"
# Each log, and what its explanation has to repeat of it.
WITHOUT_STRUCTURES = {
    "Custom node type mismatch: expected type: <class 'a.B'>, value: {'k': 1}.": "`{'k': 1}`",
    "Named tuple type mismatch: expected type: <class 'a.B'>, tuple: C(x=1).": "`C(x=1)`",
    "Mismatch custom node data: ('a',) != ('b',); value: FrozenDict(": "`('a',)` and `('b',)`",
    "Tuple arity mismatch: 1 != 2; tuple: (1,).": "length 2, the other has one of length 1",
    "treedef.flatten_up_to(r)\nValueError: Expected list, got (1,).": "the type list",
    "restore item and on-disk value metadata tree structures do not match:\n"
    "a.b:\n    - Source: MISSING\n    - Target: 1": "a.b: only the checkpoint has it",
    "Requested shape: (3,) is not compatible with the stored shape: (2,). Truncating/padding": (
        "(2,) in the checkpoint"
    ),
    "Runtime assertion failed for expression u0 <= 4 on node 'le'": "`u0 <= 4`",
    "Tensor dtype mismatch! Expected: Float, Got: long int": "and got long int",
    "Unable to call ExportedProgram directly.": "`.module()`",
    "NotImplementedError: Calling eval() is not supported yet.": "Leave out `.eval()`",
    "input_handles[1]: unmatched dim value at 0, expected: 2, but got: 3": "number 1",
    "set_inputs() for method 'encode' failed with error 0x10": "encode refuses the shape",
    "set_inputs() for method 'encode' failed with error 0x12": "encode refuses the number",
    "Serialized schema version SchemaVersion(major=9, minor=20) does not match our current "
    "schema version (8, 20).": "schema 9.20",
    "in _dict_to_dataclass\nKeyError: 'as_future'": "as_future",
    "in deserialize_scalar_type\nKeyError: 34": "dtype number 34",
    "in load_verifier\nKeyError: 'EDGE'": "dialect EDGE",
    "ValueError: Unknown protocol 2. Available protocols: [1]": "version 2",
    "Unsupported target type for node Node(target='torch.ops.higher_order."
    "wrap_with_set_grad_enabled', inputs=": "import torch._higher_order_ops.wrap",
    "<class 'a.B'> does not have a flatten_fn_spec associated with it.": "2.7 or newer",
    "Unsupported target type for node Node(target='torch.ops.aten.new.default', in": "aten.new",
    PICKLE + "AttributeError: Can't get attribute 'Batch' on <module '__main__'": "class Batch",
    LOADING + "RuntimeError: Found no NVIDIA driver on your system.": "no NVIDIA driver",
    "Error in dlopen: libcudart.so.12: cannot open shared object file": "libcudart.so.12",
    "Failed to find a generated cpp file or so file for model 'model' in the zip archive.\n\n"
    "Available models:\nencoder\n\nTo load a specific model": "load_package(path, 'encoder')",
    "No AOTInductor generate cpp file or so file found in zip archive": "2.7 or older",
    "PytorchStreamReader failed locating file data.pkl: file not found": "torch.export.load",
    "PytorchStreamReader failed locating file archive_format: file not found": "`torch.load`",
    "PytorchStreamReader failed locating file constants.pkl: file not found": "no TorchScript",
    "with _open_zipfile_reader(f):\nRuntimeError: file in archive is not in a subdirectory: "
    "serialized_exported_program.json": "torch.export.load",
    """return contents.exported_programs["model"]\nKeyError: 'model'""": "load_pt2",
    "Missing operator: [0] aten::cumprod.out": "kernel aten::cumprod.out",
    "Failed to load method encode, error: 0x:14": "encode needs a kernel",
    "Failed to load method encode, error: 0x:20": "needs a backend",
    LOADING + "PytorchStreamReader failed reading zip archive: failed finding": "cut short",
    LOADING + "BadZipFile: Bad CRC-32 for file 'weights.pt'": "weights.pt",
    "Record data/weight_0: size 49 is not a multiple of element size 4": "49 bytes",
    "SpecViolationError: Parameter lin.weight is not in the state dict.": "lin.weight",
    LOADING + "RuntimeError: File not found: a.wrapper_metadata.json": "its metadata",
    LOADING + "RuntimeError: File not found: a.wrapper_compile_flags.json": "compiled library",
    "AssertionError: expected metadata_split to return 3 parts, got 5": "a comma",
    "in deserialize_graph\nKeyError: OpaqueUnaryFn_sqrt": "OpaqueUnaryFn_sqrt",
    "Tensor on device meta is not on the expected device cpu!": "`meta` device",
}
NAMED = {"guard-failed": "size()", "unknown-operator": "shop.boost", "leaf-count-mismatch": "['b']"}


def test_every_row_has_an_example():
    logs = [*chain(*EXAMPLES.values()), *WITHOUT_STRUCTURES, *map(read, ANSWERS)]

    assert set(WORDINGS) - {find_error(log).wording for log in logs} == set()


@pytest.mark.parametrize("log", WITHOUT_STRUCTURES, ids=lambda log: log[-40:])
def test_an_example_without_structures(treespec, log):
    assert WITHOUT_STRUCTURES[log] in treespec("explain", "-", stdin=log).out


@pytest.mark.parametrize(
    ("cause", "log"),
    [(cause, log) for cause, logs in EXAMPLES.items() for log in logs],
    ids=lambda text: text[:30],
)
def test_each_row_explains_its_example(treespec, cause, log):
    row = find_error(log).wording

    explained = treespec("explain", "-", "--output-format=json", stdin=log).json

    assert explained["name"] == row.cause == cause
    if "{found" in row.template:
        (difference,) = explained["triggers"]
        assert difference.endswith(("lacks 'b'", "'b' is missing"))
    else:
        said = json.dumps([explained["summary"], explained["triggers"]])
        assert NAMED.get(row.cause, "shop.Batch") in said
