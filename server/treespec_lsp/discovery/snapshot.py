"""Reads the files that `treespec snapshot` writes. schemas/snapshot.schema.json describes them."""

import json
from pathlib import Path
from typing import Any

from treespec_lsp.config import SettingsError
from treespec_lsp.discovery.records import ClassInfo, Field, Registration
from treespec_lsp.text.encoding import decode_text

VERSION = 1

Snapshot = dict[tuple[str, str, str], Registration]


def read_snapshot(path: Path) -> Snapshot:
    """The registrations by dialect, namespace and name. Raises `SettingsError`."""

    def unusable(problem: str) -> SettingsError:
        return SettingsError(f"the 'snapshot' setting names {path}, {problem}")

    try:
        if path.exists() and not path.is_file():
            raise unusable("which is not a file")
        document = json.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise unusable(f"which cannot be read: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise unusable(f"which is not JSON: {error}") from None
    return {
        (entry["dialect"], entry["namespace"], entry["name"]): _registration(entry)
        for entry in document["types"]
    }


def _registration(entry: dict[str, Any]) -> Registration:
    cls = entry["class"]
    fields = cls["fields"] and tuple(Field(it["name"], it["required"]) for it in cls["fields"])
    return Registration(
        entry["name"],
        entry["namespace"],
        entry["layout"],
        entry["import"],
        entry.get("call"),
        cls=ClassInfo(cls["module"], cls["qualname"], cls["kind"], () if fields == [] else fields),
        renamed_fields=tuple(entry.get("renamed_fields", {}).items()),
    )
