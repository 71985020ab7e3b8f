"""Explains the errors about a class, a serialized name or an operator, from the project's code."""

from dataclasses import replace

from treespec_core._internal import quote
from treespec_lsp.logs.explaining.diagnosis import Diagnosis, as_sentence
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.tracebacks import traceback_above
from treespec_lsp.logs.reading.values import class_name
from treespec_lsp.registrations import ClassInfo, KnownTypes, TypeRegistration, Unregistered, edits
from treespec_lsp.registrations.records import AsScript, OnCall, Registry
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.rules.framework import type_wording
from treespec_lsp.rules.framework.type_wording import where

_DICT_LIKE = (".UserDict", ".OrderedDict", ".Mapping", ".MutableMapping", ".dict")
_KEYS_NEED = (
    "Give it the children and the `context` that `flatten_fn` gives, and import `GetAttrKey` "
    "from `torch.utils._pytree`."
)
_CLASS_SUMMARIES = {
    "unregistered-class": "{name} is not registered as a pytree node with {library}.",
    "no-serialized-name": "{name} has no serialized name, so {library} cannot save it.",
    "no-flatten-with-keys": "{name} is registered without a `flatten_with_keys_fn`.",
}


def _from_source_alone(types: KnownTypes) -> KnownTypes:
    """The error has refuted what a snapshot or `known-types` says, and they hold no places."""
    config = types.config
    if config.snapshot is None and not config.known_types:
        return types
    return KnownTypes(replace(config, snapshot=None, known_types=()))


def _registry(error: LoggedError) -> Registry:
    if error.wording.cause == "unknown-operator":
        return "operator"
    if error.wording.library == "JAX":
        return "jax-export"
    # LitData has a copy of torch's code, which raises the same errors about its own registry.
    traceback = traceback_above(error.stream, error.offset).replace("\\", "/")
    return "litdata" if "litdata/utilities/_pytree.py" in traceback else "torch"


def explain_name(error: LoggedError, types: KnownTypes) -> Diagnosis:
    """A file names a type or an operator that the loading process did not have."""
    registry, types = _registry(error), _from_source_alone(types)
    name = shown = error.details["name"]
    if registry == "operator":
        name = "::".join(name.removeprefix("torch.ops.").split(".")[:2])
        summary = f"The file calls the operator {shown}, which the loading process has not defined."
    else:
        summary = (
            f"The file needs {quote(name, 160)}, which the loading process has not registered."
        )
    info = types.lookup(name, registry)
    facts = [type_wording.description(info)]
    if found := info.registration:
        if info.cls and info.cls.place:
            facts.append(_definition(info.cls, types))
        return Diagnosis(summary, facts, [_run(found, "loading", types)], place=found.place)
    # What the settings could declare does not help a process that has just failed.
    has_remedy = isinstance(info, Unregistered) and (info.fix or info.is_misspelt)
    steps = [as_sentence(type_wording.advice(info) or "")] if has_remedy else []
    if steps and info.cls and isinstance(info, Unregistered) and not info.is_misspelt:
        steps.append(f"Add `import {info.cls.module}` before loading.")
    return Diagnosis(summary, facts, steps, place=info.cls.place if info.cls else None)


def explain_class(error: LoggedError, types: KnownTypes) -> Diagnosis:
    """Exporting or saving met a class that is not registered, or not fully."""
    registry, types = _registry(error), _from_source_alone(types)
    printed, cause = class_name(error.details["class"]), error.wording.cause
    summary = _CLASS_SUMMARIES[cause].format(name=printed, library=REGISTRIES[registry].library)
    if cause == "unregistered-class" and printed.startswith("numpy."):
        return Diagnosis(summary, steps=["Convert the value with `torch.as_tensor`."])
    if cause == "unregistered-class" and "." not in printed:  # One of Python's own types.
        step = "Use tensors, numbers or strings in its place, alone or in a tuple, list or dict."
        return Diagnosis(summary, steps=[step])
    if (cls := _find_class(printed, registry, types)) is None:
        return Diagnosis(summary, [f"No class {printed} was found in the project's source."])
    facts = [_definition(cls, types)]
    own = [each for each in types.registrations_of(cls).found if each.registry == registry]
    name = cls.dotted.replace(".<locals>", "")
    if not own:
        call = edits.registering_call(types.codebase, cls, name, registry)
        steps = _add(call, cls, types)
        if cause == "unregistered-class" and any(base.endswith(_DICT_LIKE) for base in cls.bases):
            steps.insert(0, f"Use `dict(...)` of the {cls.name}, which needs no registration.")
        return Diagnosis(summary, facts, steps, place=cls.place)
    found = next((each for each in own if _lacks(each, cause)), own[0])
    facts.append(f"Its registration is at {where(found.place, types.root)}.")
    place = found.call_place or found.place
    if not _lacks(found, cause):
        return Diagnosis(summary, facts, [_run(found, "exporting", types)], place=found.place)
    keyword, more = edits.naming_keyword(types.codebase, found, name).code, []
    if cause == "no-flatten-with-keys":
        keyword, more = _keys_keyword(cls), [_KEYS_NEED]
    step = f"Pass `{keyword}` in the call at {where(place, types.root)}."
    return Diagnosis(summary, facts, [step, *more], place=place)


def _find_class(printed: str, registry: Registry, types: KnownTypes) -> ClassInfo | None:
    """Of a class in `__main__` only the name is known, so any class of that name may be meant."""
    module, _, name = printed.rpartition(".")
    target = types.resolve(module, name) if module and "<" not in printed else None
    return (target and target.cls) or types.lookup(printed, registry).cls


def _lacks(found: TypeRegistration, cause: str) -> bool:
    if cause == "no-flatten-with-keys":
        return not found.has_keys
    return cause == "no-serialized-name" and found.name is None and not found.is_name_computed


def _keys_keyword(cls: ClassInfo) -> str:
    fields = [field.name for field in cls.fields or ()][:4] or ["field"]
    pairs = [f'(GetAttrKey("{name}"), it.{name})' for name in fields]
    if cls.fields is None or len(cls.fields) > 4:
        pairs.append("...")
    return f"flatten_with_keys_fn=lambda it: ([{', '.join(pairs)}], context)"


def _definition(cls: ClassInfo, types: KnownTypes) -> str:
    return f"The class {cls.qualname} is defined at {where(cls.place, types.root)}."


def _add(call: edits.AddCall | None, cls: ClassInfo, types: KnownTypes) -> list[str]:
    if call is None or cls.place is None:
        return []
    needed = f", and `import {call.needed_import}`" if call.needed_import else ""
    if types.codebase.finder.is_workspace(cls.place.path):
        return [f"Add `{call.code}` after the class at {where(cls.place, types.root)}{needed}."]
    return [f"Call `{call.code}` before exporting{needed}."]


def _run(found: TypeRegistration, before: str, types: KnownTypes) -> str:
    """The step that makes a registration happen."""
    if found.module is None or isinstance(found.trigger, AsScript):
        place = where(found.place, types.root)
        return f"Move the code at {place} to the top of a module, and import that before {before}."
    call = f" and call `{found.call}`" if isinstance(found.trigger, OnCall) else ""
    return f"Add `import {found.module}`{call} before {before}."
