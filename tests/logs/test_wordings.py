"""Every row of the table has an example, in the words of the library or of an older version."""

import json

import pytest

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
NAMED = {"guard-failed": "size()", "unknown-operator": "shop.boost", "leaf-count-mismatch": "['b']"}


@pytest.mark.parametrize("row", WORDINGS, ids=lambda row: row.template[:40])
def test_each_row_explains_its_example(treespec, row):
    (log,) = [it for it in EXAMPLES[row.cause] if find_error(it).wording is row]

    explained = treespec("explain", "-", "--output-format=json", stdin=log).json

    assert explained["name"] == row.cause
    if "{found" in row.template:
        (difference,) = explained["triggers"]
        assert difference.endswith(("lacks 'b'", "'b' is missing"))
    else:
        said = json.dumps([explained["summary"], explained["triggers"]])
        assert NAMED.get(row.cause, "shop.Batch") in said
