"""The errors that we know, by the words of the libraries that raise them. One row is one wording.

In a template, a space is any white space and `...` any text. `{expected}` and `{found}` are printed
structures, in the notation after a colon or else in any library's own. Other fields are `DETAILS`.
"""

from typing import Literal, NamedTuple

Cause = Literal[
    "call-mismatch",
    "keyword-mismatch",
    "structure-mismatch",
    "prefix-mismatch",
    "key-mismatch",
    "worker-mismatch",
    "leaf-count-mismatch",
    "guard-failed",
    "unknown-serialized-name",
    "unknown-operator",
    "unregistered-class",
    "no-serialized-name",
    "no-flatten-with-keys",
]
CALL_CAUSES = ("call-mismatch", "keyword-mismatch")

DETAILS = {
    "name": r"[^\s`{}][^\n`{}]{0,500}?(?<!\s)",
    "class": r"<class '[^'\n]{1,500}'>",
    "count": r"\d{1,12}",
    "guard": r"[^\n{][^\n]{0,2000}",
    "input": r"[^\s{][^\n]{0,500}?(?<!\s)",
}


class Wording(NamedTuple):
    """`sides` say what the expected and the found structure are, to someone who reads the error."""

    library: str
    cause: Cause
    template: str
    sides: tuple[str, str] | None = None


_CALL = ("the exported program's inputs", "the call")
_TANGENTS = ("the primals", "the tangents")
_COTANGENTS = ("the function's output", "the cotangents")
_DICTS = ("a dict in the first tree", "the dict at its place in the other")

# fmt: off
WORDINGS = [Wording(*row) for row in (
    ("torch", "call-mismatch",
     "Trying to flatten user inputs...{expected}...but actually got...{found}", _CALL),
    ("torch", "call-mismatch",
     "Input treespec: {found}...Exported module treespec: {expected}", _CALL),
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
    ("torch", "guard-failed", "Guard failed: {guard}"),
    ("torch", "guard-failed", "Expected input at {input} to be {guard}"),
    ("torch", "guard-failed", "Expected input {input} = {count} to be {guard}"),
    ("torch", "guard-failed", "number of dimensions in input at {input} (expected {guard}"),
    ("torch", "unknown-serialized-name", "Deserializing {name} in pytree is not registered"),
    ("torch", "unknown-serialized-name",
     "Can't deserialize TreeSpec of namedtuple class {name} because"),
    ("torch", "unknown-operator", "We failed to resolve {name} to an operator"),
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
    ("JAX", "unknown-serialized-name",
     "Cannot deserialize a PyTreeDef containing an unregistered type `{name}`"),
    ("JAX", "no-serialized-name",
     "Cannot serialize PyTreeDef containing an unregistered type `{class}`"),

    ("optree", "key-mismatch",
     "key mismatch; expected key(s): {expected:keys}, got key(s): {found:keys}", _DICTS),

    ("LitData", "worker-mismatch",
     "The config isn't consistent between chunks...{expected:litdata}; {found:litdata}",
     ("what the first worker wrote", "what a later one wrote")),
)]
# fmt: on

OTHER_PAIR = Wording("", "structure-mismatch", "{expected}...{found}")
"""Stands for two printed structures among words that no row has."""

_IN_PROSE = "JAX's own message names the place where the trees differ"
HINTS = {
    "We ran into an error when deserializing": "torch logs the cause as a warning above that "
    "error, so include it, or run `treespec check` on the file",
    "pytree structure error": _IN_PROSE,
    "pytree node metadata": _IN_PROSE,
    "pytree structure, but they differ": _IN_PROSE,
    "they have the following structural differences": _IN_PROSE,
    "does not match the input pytree it was called with": _IN_PROSE,
    "But the tree structures differ": _IN_PROSE,
}
"""What to say of a log that has these words, if no row matches."""
