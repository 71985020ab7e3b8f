"""The errors about containers: two trees that differ, or a class that is no container."""

from treespec_lsp.logs.reading.wordings.record import Wording, row

_CALL = ("the exported program's inputs", "the call")
_TANGENTS = ("the primals", "the tangents")
_COTANGENTS = ("the function's output", "the cotangents")
_DICTS = ("a dict in the first tree", "the dict at its place in the other")

# fmt: off
ROWS = [Wording(*fields) for fields in (
    ("torch", "call-mismatch",
     "Trying to flatten user inputs...{expected}...but actually got...{found}", _CALL),
    ("torch", "call-mismatch",
     "Input treespec: {found}...Exported module treespec: {expected}", _CALL),
    ("torch", "structure-mismatch", "Real spec {found} of object...from expected spec {expected}",
     ("a part of the exported program's inputs", "that part of the call")),
    ("torch", "keyword-mismatch",
     "Got the following keywords {found:keywords} but expected {expected:keywords}", _CALL),
    ("torch", "structure-mismatch",
     "Got primals with structure {expected} and tangents with structure {found}", _TANGENTS),
    ("torch", "structure-mismatch",
     "Expected the tangents {found} to have the same argspec as the primals {expected}", _TANGENTS),
    ("torch", "structure-mismatch",
     "to the function. cotangents: {found:brackets}, primal output: {expected:brackets}",
     _COTANGENTS),
    ("torch", "structure-mismatch",
     "true branch tree_spec {expected} vs false branch tree_spec {found}",
     ("the true branch's output", "the false branch's")),
    ("torch", "prefix-mismatch",
     "in_dims has structure {found} but inputs has structure {expected}",
     ("the inputs", "in_dims")),
    ("torch", "prefix-mismatch",
     "out_dims has structure {found} but output...has structure {expected}",
     ("the outputs", "out_dims")),
    ("torch", "leaf-count-mismatch",
     "`leaves` has length {count} but the spec refers to a pytree that holds...items ({expected}"),
    ("torch", "unregistered-class", "Unsupported input type {class}"),
    ("torch", "unregistered-class", "inputs with type `{class}` is not supported"),
    ("torch", "unregistered-class", "Found {class} in output, which is not a known type"),
    ("torch", "unregistered-class", "Serializing {class} in pytree is not registered"),
    ("torch", "no-serialized-name", "No registered serialization name for {class} found"),
    ("torch", "no-serialized-name", "Can't serialize TreeSpec of namedtuple class {class} because"),
    ("torch", "no-flatten-with-keys", "Did not find a flatten_with_keys_fn for type: {class}"),

    ("JAX", "structure-mismatch",
     "primals have tree structure {expected} whereas tangents have tree structure {found}",
     _TANGENTS),
    ("JAX", "structure-mismatch",
     "output structure {found} for primal input structure {expected}",
     ("the primal function's arguments", "the backward rule's output")),
    ("JAX", "structure-mismatch",
     "got output structure {found} and input structure {expected}",
     ("the linear inputs", "the transpose's output")),
    ("JAX", "structure-mismatch",
     "with equal container (pytree) structures, but got {expected} and {found}", _TANGENTS),
    ("JAX", "structure-mismatch",
     "pytree structure must match {name}, got {found} and {expected}"),
    ("JAX", "structure-mismatch",
     "must have same type structure, got {found} and {expected}"),
    ("JAX", "structure-mismatch",
     "Tree structure of cotangent input {found}, does not match structure of primal output "
     "{expected}", _COTANGENTS),
    ("JAX", "structure-mismatch",
     "same tree structure as init_values: {found} vs. {expected}",
     ("the initial values", "the operands")),
    ("JAX", "structure-mismatch", "TypeError: Mismatch...{found}...!=...{expected}"),
    ("JAX", "prefix-mismatch",
     "must be a tree prefix of the corresponding value, got specification {found:python} for "
     "value tree {expected}", ("the value", "the specification")),
    ("JAX", "key-mismatch",
     "Dict key mismatch; expected keys: {expected:keys}; dict: {found:keys}", _DICTS),
    ("JAX", "key-mismatch",
     "Dict key mismatch; expected keys: {expected:keys}; present keys: {found:keys}", _DICTS),
    ("JAX", "no-serialized-name",
     "Cannot serialize PyTreeDef containing an unregistered type `{class}`"),

    ("optree", "key-mismatch",
     "key mismatch; expected key(s): {expected:keys}, got key(s): {found:keys}", _DICTS),

    ("LitData", "worker-mismatch",
     "The config isn't consistent between chunks...{expected:litdata}; {found:litdata}",
     ("what the first worker wrote", "what a later one wrote")),
)]

# JAX names only the node at which two trees part. Older releases say no more than that.
_FIRST_TREE = "Where the first tree has"
ROWS += [
    row("JAX", "structure-mismatch",
        "node type mismatch: expected type: <class '{name}'>, value: {value}",
        _FIRST_TREE + " a {name}, the other has `{value}`.",
        "Convert that part of one tree, so that both have the same class there."),
    row("JAX", "structure-mismatch",
        "Named tuple type mismatch: expected type: <class '{name}'>, tuple: {value}",
        _FIRST_TREE + " the namedtuple {name}, the other has `{value}`."),
    row("JAX", "structure-mismatch", "node data: {wanted} != {given}; value:",
        "Two nodes of one class differ in their keys or static data: `{wanted}` and `{given}`."),
    row("JAX", "structure-mismatch", "arity mismatch: {given} != {count};",
        _FIRST_TREE + " a container of length {count}, the other has one of length {given}."),
    row("JAX", "structure-mismatch", "ValueError: Expected {name}, got {value}",
        _FIRST_TREE + " the type {name}, the other has `{value}`.",
        raised_in=("flatten_up_to",)),

    Wording("Orbax", "checkpoint-mismatch",
            "restore item and on-disk value metadata tree structures do not match"),
    row("Orbax", "checkpoint-mismatch",
        "Requested shape: {given} is not compatible with the stored shape: {wanted}. Truncating",
        "An array has the shape {wanted} in the checkpoint, and {given} in the target.",
        "Build the target with the sizes of the model that was saved."),
]
# fmt: on
