"""Adds a name to `known-types` in a settings file, and keeps its comments and layout."""

import glob
from collections.abc import MutableMapping, MutableSequence
from typing import Any


def with_known_type(text: str, name: str, *, is_pyproject: bool) -> str | None:
    """The new text; `None` if the file is too broken to be edited."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    pattern = glob.escape(name)
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    try:
        table: Any = (document := tomlkit.parse(text.removeprefix("\ufeff").replace(newline, "\n")))
        for key in ("tool", "treespec") if is_pyproject or "tool" in document else ():
            if key not in table:
                table[key] = tomlkit.table(is_super_table=key == "tool")
            if not isinstance(table := table[key], MutableMapping):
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
    return "\ufeff" * text.startswith("\ufeff") + edited.replace("\n", newline)
