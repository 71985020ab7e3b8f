"""Adds a name to `known-types` in a settings file, and keeps its comments and layout."""

import glob
from collections.abc import MutableMapping, MutableSequence
from typing import Any


def with_known_type(text: str, name: str, *, is_pyproject: bool) -> str | None:
    """The new text; `None` if the file is too broken to be edited."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    pattern = glob.escape(name)
    newline = next((each for each in ("\r\n", "\r") if each in text), "\n")
    byte_order_mark = "\ufeff" if text.startswith("\ufeff") else ""
    try:
        document = tomlkit.parse(text.removeprefix(byte_order_mark).replace(newline, "\n"))
        table: Any = document
        if is_pyproject or "tool" in document:
            for key in ("tool", "treespec"):
                if key not in table:
                    table[key] = tomlkit.table(is_super_table=key == "tool")
                table = table[key]
                if not isinstance(table, MutableMapping):
                    return None
        key = "known-types"
        if key not in table:
            table[key] = [pattern]
        elif isinstance(table[key], MutableSequence):
            table[key].append(pattern)
        else:
            return None
        edited = tomlkit.dumps(document)
        tomlkit.parse(edited)
    except (TOMLKitError, ValueError, RecursionError):
        return None
    return byte_order_mark + edited.replace("\n", newline)
