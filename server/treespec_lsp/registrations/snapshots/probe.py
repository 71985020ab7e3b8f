"""Imports modules and reports the registries. `capture` runs this text in the user's interpreter.

That interpreter may be as old as 3.9 and need not have this package, so only the standard library
is used here. The report goes to a file, since imports may print. It holds only what can be
observed, and `capture` says what that means.
"""

from __future__ import annotations

import dataclasses
import enum
import importlib
import inspect
import json
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def main(request: dict[str, Any]) -> None:
    def report(**contents: Any) -> None:
        partial = Path(request["report"] + ".partial")
        partial.write_text(json.dumps(contents), "utf-8")
        partial.replace(request["report"])

    sys.path[:] = [*request["roots"], *filter(None, sys.path)]
    del sys.argv[1:]
    types: dict[tuple[str, str, str], tuple[type, dict[str, Any]]] = {}
    operators: dict[str, dict[str, Any]] = {}
    for step in request["steps"]:
        module, _, function = step.partition(":")
        origin = {"import": module, **({"call": f"{module}.{function}()"} if function else {})}
        doing = f"calling {origin['call']}" if function else f"importing {module}"
        report(doing=doing)
        try:
            target: Any = importlib.import_module(module)
            if function:
                for name in function.split("."):
                    target = getattr(target, name)
                target()
            for name in _operators():
                operators.setdefault(name, {"name": name, **origin})
            for cls, entry in (*_torch_like_types(request["registries"]), *_native_types()):
                key = entry["registry"], entry["namespace"], entry["name"]
                if key not in types or types[key][0] is not cls:
                    types[key] = cls, {**entry, **origin, "class": _describe(cls)}
        except BaseException as error:
            report(doing=doing, error=_explain(error))
            return
    versions = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name in ("torch", "transformers", "diffusers", "litdata"):
        if name in sys.modules:
            versions[name] = str(getattr(sys.modules[name], "__version__", ""))
    entries = [entry for _, entry in types.values()]
    report(types=entries, operators=list(operators.values()), versions=versions)


def _explain(error: BaseException) -> str:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"
    ]
    frames = [frame for frame in frames if frame.filename != importlib.__file__]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _torch_like_types(modules: dict[str, str]) -> Iterator[tuple[type, dict[str, Any]]]:
    """The types of torch's registry, and of each copy of it, by the module that holds it."""
    for registry, module in modules.items():
        pytree: Any = sys.modules.get(module)
        if pytree is None:
            continue
        for name, cls in list(pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.items()):
            if cls in pytree.SUPPORTED_NODES and isinstance(cls, type) and isinstance(name, str):
                codec = pytree.SUPPORTED_SERIALIZED_TYPES[cls].from_dumpable_context
                entry = {"name": name, "registry": registry, "namespace": ""}
                unflatten = _function(pytree.SUPPORTED_NODES[cls].unflatten_fn)
                yield cls, {**entry, "has_codec": codec is not None, "unflatten": unflatten}


def _function(function: Any) -> dict[str, Any]:
    function = getattr(function, "func", function)
    if str(getattr(function, "__module__", "")).startswith("torch._dynamo."):
        # This wrapper leaves no trace of the function but in its closure.
        enclosed = (cell.cell_contents for cell in getattr(function, "__closure__", None) or ())
        function = next(filter(inspect.isfunction, enclosed), function)
    module = str(getattr(function, "__module__", ""))
    return {
        "module": module,
        "qualname": str(getattr(function, "__qualname__", "")),
        "neighbours": list(getattr(sys.modules.get(module), "__dict__", ())),
    }


def _native_types() -> Iterator[tuple[type, dict[str, Any]]]:
    """Every release of the engine keeps this table under this name."""
    registry: Any = sys.modules.get("treespec_core._registry")
    if registry is None:
        return
    for (namespace, name), found in list(registry._by_name.items()):
        entry = {"name": name, "registry": "native", "namespace": namespace}
        yield found.entry.type, {**entry, "kind": type(found.kind).__name__}


def _operators() -> list[str]:
    core: Any = sys.modules.get("torch._C")
    return [each.name for each in core._jit_get_all_schemas()] if core else []


def _kind(cls: type) -> str:
    if issubclass(cls, enum.Enum):
        return "enum"
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return "namedtuple"
    return "dataclass" if dataclasses.is_dataclass(cls) else "class"


def _describe(cls: type) -> dict[str, Any]:
    kind = _kind(cls)
    described: dict[str, Any] = {
        "module": cls.__module__,
        "qualname": cls.__qualname__,
        "kind": kind,
        "bases": [f"{base.__module__}.{base.__qualname__}" for base in cls.__mro__[1:]],
        "metaclass": type(cls).__name__,
    }
    if kind == "namedtuple" or dataclasses.is_dataclass(cls):
        constructor = cls.__new__ if kind == "namedtuple" else cls.__init__  # type: ignore[misc]
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        if all(
            parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            for parameter in parameters
        ):
            fields = [
                {"name": parameter.name, "required": parameter.default is parameter.empty}
                for parameter in parameters
            ]
            described["fields"] = fields
    own_fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    if derived := [field.name for field in own_fields if not field.init]:
        described["derived_fields"] = derived
    return described


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
    # Threads and exit handlers that an import left behind must not keep us waiting.
    os._exit(0)
