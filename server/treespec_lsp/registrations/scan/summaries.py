"""What importing one module registers, as plain values.

Each summary comes from an abstract process of its own, so it depends on the files that it read and
on nothing that was asked before.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.interpreter import attributes, calls, classes
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.uncertain import External, Lazy, UnknownValue, Value, options
from treespec_lsp.pysource.interpreter.values import (
    Class,
    Instance,
    Module,
    Start,
    UnknownSubclass,
)
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.registrations.records import (
    AsScript,
    ClassInfo,
    ClassKind,
    Field,
    OnCall,
    OnImport,
    Registry,
    Trigger,
    TypeRegistration,
)
from treespec_lsp.registrations.scan import library_facts, search
from treespec_lsp.registrations.scan.observer import RegistrationObserver, Sighting
from treespec_lsp.registrations.scan.search import Words
from treespec_lsp.text.ranges import FileRange

# The steps for trying all the functions of an installed module, which can have hundreds.
_STEPS_FOR_INSTALLED_FUNCTIONS = 10_000


@dataclass(frozen=True)
class Claim:
    """A registration, with what is needed to weigh it.

    Attributes:
        path: The file of the trigger's module.
        is_in_any_namespace: Its namespace is computed at run time.
        is_literal: The statement that leads to it spells its name.
        unread_class: The dotted name of a class whose source was not found.
        base: For a class that is not known, a base that it is known to have.
        function: The qualified name of the trigger's function, and whether that has parameters.
        adopts: For `register_from`, the registries that it reads.
        is_of_every_class: It is a `register_from` that names no class.
    """

    registration: TypeRegistration
    path: Path
    is_in_any_namespace: bool = False
    is_literal: bool = False
    unread_class: str | None = None
    base: str | None = None
    function: tuple[str, bool] | None = None
    adopts: tuple[Registry, ...] = ()
    is_of_every_class: bool = False

    @property
    def is_on_import(self) -> bool:
        return isinstance(self.registration.trigger, OnImport)

    def is_of(self, cls: ClassInfo | None) -> bool:
        own = self.registration.cls
        return own is not None and cls is not None and own.identity == cls.identity


class ModuleSummary(NamedTuple):
    """`given_up` is a statement that may register something and took too long to follow."""

    claims: tuple[Claim, ...]
    classes: tuple[ClassInfo, ...]
    given_up: FileRange | None = None


def summarise_workspace_module(reader: Reader, name: str, location: Location) -> ModuleSummary:
    """Follows importing the module, and then calling its functions."""
    observer = RegistrationObserver(reader, with_search=True)
    process = Process(reader, observer)
    module = process.load(name, location)
    # An imported module may keep a list of classes, which one of its functions registers.
    others = [
        other
        for other in process.modules.values()
        if other is not module and _is_selected(other, observer)
    ]
    for each in [
        module,
        *(other for other in others if any(map(_keeps_a_class, other.variables.values()))),
    ]:
        process.try_entry_points(each)
    # What importing another selected module registers is in that module's own summary.
    starts = ((sighting, sighting.call.frame.start) for sighting in observer.sightings)
    own = [
        sighting
        for sighting, start in starts
        if start.module is module or not (start.is_import and _is_selected(start.module, observer))
    ]
    suspects = (code for code in process.given_up if code.source is module.source)
    given_up = next((code.place for code in suspects if observer.is_of_interest(code)), None)
    return _summary(process, own, module.classes)._replace(given_up=given_up)


def summarise_installed_module(
    reader: Reader, name: str, location: Location, helpers: Words, with_functions: bool
) -> ModuleSummary:
    observer = RegistrationObserver(reader, helpers=helpers)
    process = Process(reader, observer)
    module = process.load(name, location)
    process.finish_import(module)
    if with_functions:
        process.try_entry_points(module, _STEPS_FOR_INSTALLED_FUNCTIONS)
    return _summary(process, observer.sightings, module.classes)


def summarise_class_path(reader: Reader, name: str) -> ModuleSummary:
    """The classes that `name` leads to as a path, and what defining them registers."""
    observer = RegistrationObserver(reader)
    process, found = Process(reader, observer), list[Class]()
    module_name, locations, rest = split_path(reader, name)
    for location in locations:
        module = process.load(module_name, location)
        if not _is_futile_to_look_for(rest, module, reader):
            with process.budget(module):
                value = attributes.walk(module, rest, process)
                found += [each for each in options(value) if isinstance(each, Class)]
    return _summary(process, observer.sightings, found)


def _is_futile_to_look_for(names: list[str], module: Module, reader: Reader) -> bool:
    """A library may import `*` from hundreds of modules, which a misspelt name would all load."""
    if not names or names[0] in module.variables:
        return False
    if module.stars and not module.is_workspace and len(names) == 1:
        files = reader.package_files(module.name.partition(".")[0])
        return not any(search.has_word(file, as_bytes(names[0])) for file in files)
    return len(names) > 1 and names[0].islower()


def split_path(reader: Reader, name: str) -> tuple[str, list[Location], list[str]]:
    """The longest start of `name` that is a module, where that is, and the rest of the name."""
    head, colon, tail = name.partition(":")
    parts = head.split(".")[:32]
    for length in range(len(parts) - (not colon), 0, -1):
        module = ".".join(parts[:length])
        if locations := reader.find_all(module):
            return module, locations, [*parts[length:], *(tail.split(".") if colon else ())]
    return "", [], []


def describe(cls: Class) -> ClassInfo:
    bases = cls.ancestor_names
    has_known_bases = classes.has_known_ancestors(cls, library_facts.has_no_fields)
    kinds = [owner.kind for owner in (cls, *classes.own_ancestors(cls)) if owner.kind != "class"]
    kind: ClassKind = kinds[0] if kinds else "class" if has_known_bases else "unknown"
    if library_facts.is_model_output(bases):
        kind = "model-output"
    elif cls.is_enum:
        kind = "enum"
    found = classes.all_fields(cls) if has_known_bases and kind != "enum" else None
    fields = tuple(Field(name, need) for name, need in (found or {}).items() if need is not None)
    positional = classes.positional_fields(cls)
    return ClassInfo(
        cls.module_name,
        cls.qualname,
        kind,
        None if found is None else fields,
        cls.code.place,
        tuple(name for name, is_required in (found or {}).items() if is_required is None),
        tuple(bases),
        frozenset(cls.variables),
        None if found is None or positional is None else tuple(positional),
    )


def _summary(process: Process, sightings: list[Sighting], defined: list[Class]) -> ModuleSummary:
    claims: dict[Claim, None] = {}
    for sighting in list(sightings):
        with process.budget(sighting.call.frame.module):
            claims[_claim(process, sighting)] = None
    return ModuleSummary(tuple(claims), tuple(map(describe, list(defined))))


def _claim(process: Process, sighting: Sighting) -> Claim:
    frame, name, value = sighting.call.frame, sighting.name, sighting.cls
    cls = next((option for option in process.definitions(value) if isinstance(option, Class)), None)
    statement, function = frame.outermost_call or sighting.call.code, frame.start.function
    has_windows = (
        frame.module.name == library_facts.CACHE_MODULE
        and as_bytes(library_facts.CACHE_WINDOWS_FUNCTION) in frame.source.code
    )
    bases, metaclass = (cls.ancestor_names, cls.metaclass) if cls else ([], None)
    layout = library_facts.layout_written_by(frame.module.name, bases, has_windows)
    spelled = metaclass.code.text if isinstance(metaclass, Class) else b""
    renamed = library_facts.RENAMED_FIELDS
    info = describe(cls) if cls else None
    registration = TypeRegistration(
        name if isinstance(name, str) else None,
        sighting.registry,
        _trigger(frame.start),
        sighting.namespace or "",
        layout or sighting.layout,
        info,
        statement.place,
        sighting.call.code.place,
        renamed if any(as_bytes(old) in spelled for old, _ in renamed) else (),
        isinstance(name, UnknownValue),
        sighting.has_keys,
        _field_names(sighting, info),
        sighting.is_constant,
    )
    return Claim(
        registration,
        frame.start.module.location.file or statement.source.path,
        sighting.namespace is None,
        isinstance(name, str) and as_bytes(name) in statement.text,
        value.dotted if isinstance(value, External) and not cls else None,
        value.base.name if isinstance(value, UnknownSubclass) else None,
        (function.qualname, bool(calls.parameters(function))) if function else None,
        sighting.adopts,
        bool(sighting.adopts) and value is None,
    )


def _field_names(sighting: Sighting, cls: ClassInfo | None) -> tuple[str, ...] | None:
    is_record = sighting.registry == "torch" and sighting.layout in ("dataclass", "namedtuple")
    if not is_record or cls is None or cls.fields is None:
        return None
    kept = sighting.call.get(None, "field_names", "**")
    dropped = sighting.call.get(None, "drop_field_names")
    if kept is not None:
        names = classes.listed_names(kept)
        return None if names is None else tuple(names)
    left_out = [] if dropped is None else classes.listed_names(dropped)
    if left_out is None:
        return None
    return tuple(field.name for field in cls.fields if field.name not in left_out)


def _trigger(start: Start) -> Trigger:
    module = None if start.module.name == "__main__" else start.module.name
    if start.function is None:
        return AsScript(module) if start.is_script else OnImport(module)
    needs_arguments = not start.function.defaults.keys() >= set(calls.parameters(start.function))
    callee = re.sub(r"^__main__\.|\.__(post_)?init__$", "", start.function.dotted)
    return OnCall(module, f"{callee}(...)" if needs_arguments else f"{callee}()", needs_arguments)


def _is_selected(module: Module, observer: RegistrationObserver) -> bool:
    file = module.location.file
    return bool(module.is_workspace and file and observer.runs_on_import(file))


def _keeps_a_class(value: Value, depth: int = 3) -> bool:
    """Whether a class, or an import that may be one, is in a container that `value` leads to."""
    if isinstance(value, Class | Instance):
        items = list(value.variables.values())
    elif isinstance(value, list | tuple | dict):
        items = [*value, *(value.values() if isinstance(value, dict) else ())]
        if any(type(item) is Class or (type(item) is Lazy and item.is_cheap) for item in items):
            return True
    else:
        return False
    return depth > 0 and any(_keeps_a_class(item, depth - 1) for item in items[:100])
