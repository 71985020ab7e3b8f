"""Imports modules and reports the registries. `capture` runs this text in the user's interpreter.

That interpreter may be as old as 3.9 and need not have this package, so only the standard library
is used here. The report goes to a file, since imports may print.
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

_OUTPUT_BASES = {("transformers", "ModelOutput"), ("diffusers", "BaseOutput")}
# The layout of a torch registration shows in the name of its unflatten function.
_TORCH_LAYOUTS = {
    "_namedtuple_unflatten": "namedtuple",
    "register_dataclass.<locals>._unflatten_fn": "dataclass",
    "register_dataclass_as_pytree_node.<locals>.default_unflatten_fn": "dataclass",
}
_NATIVE_LAYOUTS = {
    "NamedTupleKind": "namedtuple",
    "DataclassKind": "dataclass",
    "GenericKind": "attributes",
    "GraphKind": "tagged",
}


def main(request: dict[str, Any]) -> None:
    def report(**contents: Any) -> None:
        partial = Path(request["report"] + ".partial")
        partial.write_text(json.dumps(contents), "utf-8")
        partial.replace(request["report"])

    sys.path[:] = [*request["roots"], *filter(None, sys.path)]
    del sys.argv[1:]
    types: dict[tuple[str, str, str], tuple[type, dict[str, Any]]] = {}
    for step in request["steps"]:
        module, _, function = step.partition(":")
        origin = {"import": module, **({"call": f"{module}.{function}()"} if function else {})}
        doing = f"calling {origin['call']}" if function else f"importing {module}"
        report(doing=doing)
        try:
            target: Any = importlib.import_module(module)
            for name in function.split(".") if function else ():
                target = getattr(target, name)
            if function:
                target()
            for cls, entry in (*_torch_types(), *_native_types()):
                key = entry["dialect"], entry["namespace"], entry["name"]
                if key not in types or types[key][0] is not cls:
                    types[key] = cls, {**entry, **origin, "class": _describe(cls)}
        except BaseException as error:
            report(doing=doing, error=_explain(error))
            return
    versions = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name in ("torch", "transformers", "diffusers"):
        if name in sys.modules:
            versions[name] = str(getattr(sys.modules[name], "__version__", ""))
    report(types=[entry for _, entry in types.values()], versions=versions)


def _explain(error: BaseException) -> str:
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename[0] != "<"]
    frames = [it for it in frames if it.filename != importlib.__file__]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _torch_types() -> Iterator[tuple[type, dict[str, Any]]]:
    pytree: Any = sys.modules.get("torch.utils._pytree")
    for name, cls in list(pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.items()) if pytree else ():
        if cls in pytree.SUPPORTED_NODES and isinstance(cls, type) and isinstance(name, str):
            entry = {"name": name, "dialect": "torch", "namespace": ""}
            renamed = type(cls).__name__ == "_BCCacheNameMeta"
            old_names = {"renamed_fields": {"cache_params": "cache", "past_key_values": "cache"}}
            yield (
                cls,
                {**entry, "layout": _torch_layout(pytree, cls), **(old_names if renamed else {})},
            )


def _torch_layout(pytree: Any, cls: type) -> str:
    unflatten = pytree.SUPPORTED_NODES[cls].unflatten_fn
    unflatten = getattr(unflatten, "func", unflatten)
    if str(getattr(unflatten, "__module__", "")).startswith("torch._dynamo."):
        # This wrapper leaves no trace of the function but in its closure.
        enclosed = (cell.cell_contents for cell in getattr(unflatten, "__closure__", None) or ())
        unflatten = next(filter(inspect.isfunction, enclosed), unflatten)
    module, name = getattr(unflatten, "__module__", ""), getattr(unflatten, "__qualname__", "")
    library = str(module).partition(".")[0]
    layout = _TORCH_LAYOUTS.get(name) if library == "torch" else None
    if pytree.SUPPORTED_SERIALIZED_TYPES[cls].from_dumpable_context is not None:
        return "namedtuple" if layout == "namedtuple" else "custom"
    if module == "transformers.exporters.exporter_dynamo":
        return "tagged"
    if module == "transformers.integrations.executorch":
        has_windows = hasattr(sys.modules[module], "_get_dynamic_cache_layout")
        return "key-value-cache" if has_windows else "json"
    if library in ("transformers", "diffusers") and _kind(cls) == "model-output":
        return "model-output"
    return layout or "json"


def _native_types() -> Iterator[tuple[type, dict[str, Any]]]:
    registry: Any = sys.modules.get("treespec_core._registry")
    for (namespace, name), found in list(registry._by_name.items()) if registry else ():
        layout = _NATIVE_LAYOUTS.get(type(found.kind).__name__, "custom")
        entry = {"name": name, "dialect": "native", "namespace": namespace, "layout": layout}
        yield found.entry.type, entry


def _kind(cls: type) -> str:
    if any((it.__module__.split(".")[0], it.__name__) in _OUTPUT_BASES for it in cls.__mro__[1:]):
        return "model-output"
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
    }
    if kind == "namedtuple" or dataclasses.is_dataclass(cls):
        constructor = cls.__new__ if kind == "namedtuple" else cls.__init__  # type: ignore[misc]
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        if all(it.kind not in (it.VAR_KEYWORD, it.VAR_POSITIONAL) for it in parameters):
            fields = [{"name": it.name, "required": it.default is it.empty} for it in parameters]
            described["fields"] = fields
    own_fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    if derived := [field.name for field in own_fields if not field.init]:
        described["derived_fields"] = derived
    return described


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
    # Threads and exit handlers that an import left behind must not keep us waiting.
    os._exit(0)
