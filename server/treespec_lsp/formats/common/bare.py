"""A file that is one spec and nothing else."""

import re
from typing import Any

from treespec_lsp.formats.common.records import Contents, SpecText, lone_tree
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonText
from treespec_lsp.text.patterns import lazy_pattern

# The starts that only a spec has, so that one is recognised before it is fully typed.
_SURE_START = lazy_pattern(
    r"""\s*(?:
        \[\s*\d+\s*,\s*\{\s*"type"\s*:\s*(?:"(?:builtins|collections)\.|null\s*,\s*"context")
      | \{\s*"namespace"\s*:\s*"[^"]*"\s*,\s*"none_is_leaf"
    )""",
    re.X,
)
# A spec of a custom type starts so, and so does other JSON. That has no `children_spec`, and ends.
_CUSTOM_START = lazy_pattern(r'\s*\[\s*\d+\s*,\s*\{\s*"type"\s*:\s*"[^"]*"\s*,\s*"context"')
_LIKELY_START = lazy_pattern(
    r"""\s*(?:
        \[\s*[^\s,\[\]{}]{1,20}\s*,\s*\{\s*["'](?:type|context|children_spec)["']
      | \{\s*"(?:namespace|none_is_leaf|root|version)"\s*:(?=.*"none_is_leaf"|.*"root")
    )""",
    re.X | re.S,
)


def has_spec_suffix(path: str) -> bool:
    return path.lower().endswith((".treespec", ".treespec.json"))


def starts_as_spec(text: str) -> bool:
    """Whether `text`, which may be any string of any file, is meant as a spec."""
    return _starts_surely(text) or ("children_spec" in text and bool(_LIKELY_START.match(text)))


def is_spec(text: str, data: Any) -> bool:
    """Whether a file is meant as a spec. `data` is what could be read of its JSON."""
    if isinstance(data, str):
        return starts_as_spec(data)  # It was encoded twice.
    if isinstance(data, list) and len(data) >= 2 and not isinstance(data[0], dict):
        data = data[1]
    elif isinstance(data, dict) and "root" in data:
        data = data["root"]
    return _is_node(data) or _starts_surely(text)


def contents(text: str, json: JsonText) -> Contents:
    return Contents([lone_tree(SpecText(None, Embedding(text), json=json))])


def _starts_surely(text: str) -> bool:
    if _CUSTOM_START.match(text) and ("children_spec" in text or not text.rstrip().endswith("]")):
        return True
    return bool(_SURE_START.match(text))


def _is_node(data: Any) -> bool:
    return isinstance(data, dict) and any(
        key.startswith("children_spec") and (isinstance(value, list) or "context" in data)
        for key, value in data.items()
    )
