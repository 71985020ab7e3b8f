"""Reads the files that `treespec snapshot` writes. schemas/snapshot.schema.json describes them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from treespec_lsp.config import SettingsError
from treespec_lsp.files.bundled import schema_error
from treespec_lsp.registrations.records import (
    ClassInfo,
    Field,
    OnCall,
    OnImport,
    Registry,
    TypeRegistration,
)

FORMAT = "treespec-snapshot"
VERSION = 1

# The keys that a snapshot of the first release lacks, with the registry of each.
_LATER_KEYS: dict[str, Registry] = {"litdata_types": "litdata", "operators": "operator"}


class Snapshot(NamedTuple):
    """The `entries` by registry, namespace and name. Of other `registries` it says nothing."""

    entries: dict[tuple[Registry, str, str], TypeRegistration]
    registries: frozenset[Registry]


def read_snapshot(path: Path) -> Snapshot:
    """Raises `SettingsError`."""
    subject = f"the 'snapshot' setting names {path}"
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise SettingsError(f"{subject}, which {problem}")
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"{subject}, which cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{subject}, which is not JSON: {error}") from None
    if fault := _fault_in(document):
        raise SettingsError(f"{subject}, but {fault}; take it with `treespec snapshot`")
    later = {key: registry for key, registry in _LATER_KEYS.items() if key in document}
    listed = [(entry["dialect"], entry) for entry in document["types"]]
    listed += [(registry, entry) for key, registry in later.items() for entry in document[key]]
    found = [_registration(registry, entry) for registry, entry in listed]
    entries = {(entry.registry, entry.namespace, entry.name or ""): entry for entry in found}
    return Snapshot(entries, frozenset({"native", "torch", *later.values()}))


def _fault_in(document: Any) -> str | None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        return f"that is no snapshot, as its 'format' is not {FORMAT!r}"
    if (version := document.get("version")) != VERSION or isinstance(version, bool):
        return f"its version is {version!r:.40} and this release reads version {VERSION}"
    if error := schema_error("snapshot", document):
        demand = error.message.removeprefix(error.name or "").replace(" must ", " has to ", 1)
        return ("".join(f"/{step}" for step in error.path[1:]) or "it") + str(demand)
    return None


def _registration(registry: Registry, entry: dict[str, Any]) -> TypeRegistration:
    module = entry["import"]
    trigger = OnCall(module, entry["call"]) if "call" in entry else OnImport(module)
    if registry == "operator":
        return TypeRegistration(entry["name"], registry, trigger)
    cls = entry["class"]
    fields = tuple(Field(field["name"], field["required"]) for field in cls.get("fields", ()))
    return TypeRegistration(
        entry["name"],
        registry,
        trigger,
        entry["namespace"],
        entry["layout"],
        ClassInfo(
            cls["module"],
            cls["qualname"],
            cls["kind"],
            fields if "fields" in cls else None,
            derived_fields=tuple(cls.get("derived_fields", ())),
        ),
        renamed_fields=tuple(entry.get("renamed_fields", {}).items()),
    )
