"""Reads the files that `treespec snapshot` writes. schemas/snapshot.schema.json describes them."""

import json
from pathlib import Path
from typing import Any, get_args

from treespec_lsp.config import SettingsError
from treespec_lsp.discovery.records import ClassInfo, ClassKind, Field, Layout, Registration

FORMAT = "treespec-snapshot"
VERSION = 1

Snapshot = dict[tuple[str, str, str], Registration]

_JSON_TYPES = {str: "a string", bool: "true or false", list: "an array", dict: "an object"}


class _Misfit(Exception):
    """The document does not follow the schema."""


def read_snapshot(path: Path) -> Snapshot:
    """The registrations by dialect, namespace and name. Raises `SettingsError`."""
    subject = f"the 'snapshot' setting names {path}"
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise SettingsError(f"{subject}, which {problem}")
    try:
        return _read_document(json.loads(path.read_bytes()))
    except OSError as error:
        raise SettingsError(f"{subject}, which cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{subject}, which is not JSON: {error}") from None
    except _Misfit as error:
        raise SettingsError(f"{subject}, but {error}; take it with `treespec snapshot`") from None


def _read_document(document: Any) -> Snapshot:
    # Checking by hand, as we read, spares every run the import of jsonschema.
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _Misfit(f"that is no snapshot, as its 'format' is not {FORMAT!r}")
    version = document.get("version")
    if version != VERSION or isinstance(version, bool):
        raise _Misfit(f"its version is {version!r:.40} and this release reads version {VERSION}")
    snapshot = {}
    for position, entry in enumerate(_get(document, "", "types", list)):
        at = f"/types/{position}"
        dialect, found = (
            _choice(entry, at, "dialect", ("native", "torch")),
            _registration(entry, at),
        )
        snapshot[dialect, found.namespace, found.name] = found
    return snapshot


def _registration(entry: Any, at: str) -> Registration:
    renamed = _get(entry, at, "renamed_fields", dict) if "renamed_fields" in entry else {}
    return Registration(
        name=_get(entry, at, "name", str),
        namespace=_get(entry, at, "namespace", str),
        layout=_choice(entry, at, "layout", get_args(Layout)),
        module=_get(entry, at, "import", str),
        call=_get(entry, at, "call", str) if "call" in entry else None,
        cls=_class(_get(entry, at, "class", dict), f"{at}/class"),
        renamed_fields=tuple(
            (it, _get(renamed, f"{at}/renamed_fields", it, str)) for it in renamed
        ),
    )


def _class(entry: Any, at: str) -> ClassInfo:
    fields = None
    if "fields" in entry:
        listed = ((it, f"{at}/fields/{n}") for n, it in enumerate(_get(entry, at, "fields", list)))
        fields = tuple(Field(_get(*it, "name", str), _get(*it, "required", bool)) for it in listed)
    kind = _choice(entry, at, "kind", get_args(ClassKind))
    derived = _get(entry, at, "derived_fields", list) if "derived_fields" in entry else []
    if not all(isinstance(name, str) for name in derived):
        raise _Misfit(f"{at}/derived_fields has to hold strings")
    module, qualname = _get(entry, at, "module", str), _get(entry, at, "qualname", str)
    return ClassInfo(module, qualname, kind, fields, None, tuple(derived))


def _get(owner: Any, at: str, key: str, expected: type) -> Any:
    if not isinstance(owner, dict):
        raise _Misfit(f"{at} is not an object")
    if not isinstance(owner.get(key), expected):
        raise _Misfit(f"{at}/{key} has to be {_JSON_TYPES[expected]}")
    return owner[key]


def _choice(owner: Any, at: str, key: str, choices: tuple[str, ...]) -> Any:
    if (value := _get(owner, at, key, str)) not in choices:
        raise _Misfit(f"{at}/{key} has to be one of {', '.join(choices)}")
    return value
