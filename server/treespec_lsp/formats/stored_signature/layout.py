"""Says how a stored signature departs from its schema, at the key or the value that does."""

from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import count, describe_json, quote
from treespec_lsp.files.bundled import load_schema, schema_error
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from fastjsonschema import JsonSchemaValueException

_TYPE_WORDS = {
    "array": "an array",
    "boolean": "true or false",
    "integer": "an integer",
    "null": "null",
    "object": "an object",
    "string": "a string",
}


class Flaw(NamedTuple):
    """What is wrong in a stored signature, and where."""

    message: str
    span: Span


def layout_flaw(root: Value) -> Flaw | None:
    """The first one. A `title` in the schema says in words what a value has to be."""
    error = schema_error("signature", root.data)
    if error is None:
        return None
    steps = [int(step) if step.isdecimal() else step for step in error.path[1:]]
    value, _ = root.nearest(steps)
    if error.rule in ("required", "additionalProperties"):
        return _wrong_keys(value, _known_keys(steps), error)
    keys = [step for step in steps if isinstance(step, str)]
    subject = repr(keys[-1]) if keys else "the file"
    if steps and isinstance(steps[-1], int):
        subject = f"each item of {subject}"
    found = describe_json(value.data)
    if error.rule in ("minItems", "maxItems"):
        found = count(len(value.data), "item")
    return Flaw(f"{subject} has to be {_expected(error)}; found {found}", _marked(value))


def likely_key(key: str, known: list[str], likeness: float = 0.6) -> str | None:
    """The one of `known` that `key` may be a misspelling of."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(key, known, 1, likeness)), None)


def _known_keys(steps: list[str | int]) -> dict[str, object]:
    """The keys that the object at `steps` may have. A broken condition does not list them."""
    schema = load_schema("signature")
    if "constant" in steps:
        schema = schema["$defs"]["leaf"]["properties"]["constant"]
    elif steps:
        schema = schema["$defs"]["leaf" if "leaves" in steps else "spec"]
    properties: dict[str, object] = schema["properties"]
    return properties


def _wrong_keys(value: Value, known: dict[str, object], error: "JsonSchemaValueException") -> Flaw:
    """A key that is missing has most often been misspelt, so an unknown one is reported first."""
    for item in value.items:
        if item.key not in known:
            likely = likely_key(str(item.key), [key for key in known if key not in value.data])
            advice = f"; did you mean {likely!r}?" if likely else ""
            return Flaw(f"{quote(item.key)} is no known key{advice}", item.key_span or item.span)
    missing = [key for key in error.rule_definition if key not in value.data]
    return Flaw(f"this object needs {' and '.join(map(repr, missing))}", _marked(value))


def _expected(error: "JsonSchemaValueException") -> str:
    schema = error.definition
    if "title" in schema:
        return str(schema["title"])
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return " or ".join(_TYPE_WORDS[name] for name in types)


def _marked(value: Value) -> Span:
    """Of an array or an object that takes several lines, only the bracket."""
    is_long = "\n" in value.text[value.start : value.end]
    return Span(value.start, value.start + 1) if is_long else value.span
