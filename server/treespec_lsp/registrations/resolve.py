"""Works out what importing a module and walking a qualified name in it would give."""

import ast
import builtins
import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.interpreter import attributes, classes
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.uncertain import MISSING, Constant, External, Value, options
from treespec_lsp.pysource.interpreter.values import Class, Function, Module
from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.registrations.records import ClassInfo, Missing, Resolved
from treespec_lsp.registrations.scan.observer import RegistrationObserver
from treespec_lsp.registrations.scan.summaries import describe

_PLAIN_CLASSES = frozenset(
    {f"builtins.{name}" for name in ("dict", "frozenset", "list", "set", "tuple", "object")}
    | {f"builtins.{name}" for name in ("bool", "bytearray", "bytes", "complex", "float", "int")}
    | {f"collections.{name}" for name in ("ChainMap", "Counter", "OrderedDict", "defaultdict")}
    | {f"collections.{name}" for name in ("UserDict", "UserList", "deque")}
    | {"builtins.str", "decimal.Decimal", "fractions.Fraction", "torch.Size", "torch.Tensor"}
)
_CONTAINER_BASES = _PLAIN_CLASSES - {"builtins.object"}
# Signs that a module has attributes or submodules that no statement of it binds.
_DYNAMIC = re.compile(
    rb"globals\(\)|vars\(\)|locals\(\)|sys\.modules\[|sys\.meta_path|__path__|\bexec\(|"
    rb"^[ \t]*global |_convert_\(|global_enum|^def __getattr__|setattr\(",
    re.MULTILINE,
)
UNRESOLVED = Resolved("unknown")


def resolve(reader: Reader, module_name: str, qualname: str) -> Resolved:
    if "<lambda>" in qualname or "<locals>" in qualname:
        return _missing(Missing("lambda" if "<lambda>" in qualname else "local", qualname))
    if module_name in ("__main__", "__mp_main__"):
        return _missing(Missing("in-script", qualname))
    if f"{module_name}.{qualname}" in _PLAIN_CLASSES:
        return Resolved("class", is_plain=True)
    if module_name == "builtins":
        return _resolve_builtin(qualname)
    process = Process(reader, RegistrationObserver(reader))
    found = [
        _resolve_in(process, process.load(module_name, location), qualname)
        for location in reader.find_all(module_name)
    ] or [_absent_module(process, module_name)]
    return next((each for each in found if each.kind != "missing"), found[0])


def resolve_in_file(reader: Reader, path: Path, qualname: str) -> Resolved:
    process = Process(reader, RegistrationObserver(reader))
    module = process.load_file(path)
    blocks = (each for each in module.entry_points if isinstance(each, ast.If))
    if any(as_bytes(qualname) in reader.source(path).text_of(each) for each in blocks):
        return UNRESOLVED  # The `__main__` block may bind it.
    return _resolve_in(process, module, qualname)


def class_seen_from(reader: Reader, path: Path, dotted: str) -> ClassInfo | None:
    """The one class that `dotted` means at the end of a file, or else as an import in it."""
    process = Process(reader, RegistrationObserver(reader))
    module, names = process.load_file(path), dotted.split(".")
    with process.budget(module):
        value = attributes.walk(module, names, process)
        if not options(value):
            value = attributes.walk(process.import_module(names[0], module), names[1:], process)
        found = process.definitions(value)
        return describe(found[0]) if len(found) == 1 and isinstance(found[0], Class) else None
    return None


def local_class(reader: Reader, path: Path, line: int) -> ClassInfo | None:
    """The class that a function defines at `line`, unless defining it may register it."""
    observer = RegistrationObserver(reader)
    process = Process(reader, observer)
    module = process.load_file(path)
    node = next((each for each in reader.source(path).scopes.classes if each.lineno == line), None)
    if node is None:
        return None
    sightings_before = len(observer.sightings)
    with process.budget(module):
        cls = process.define_local_class(module, node)
        if isinstance(cls, Class) and len(observer.sightings) == sightings_before:
            has_other_decorator = len(node.decorator_list) > (cls.kind == "dataclass")
            return None if has_other_decorator or node.keywords else describe(cls)
    return None


def _resolve_builtin(qualname: str) -> Resolved:
    name, _, rest = qualname.partition(".")
    if not hasattr(builtins, name):
        return _missing(Missing("attribute", name, "builtins", _closest(name, vars(builtins))))
    value = getattr(builtins, name)
    if rest or not callable(value):
        return UNRESOLVED if rest else Resolved("value")
    return Resolved("class" if isinstance(value, type) else "function")


def _absent_module(process: Process, name: str) -> Resolved:
    parts = name.split(".")
    for length in range(min(len(parts) - 1, 32), 0, -1):
        parent = ".".join(parts[:length])
        if location := process.reader.find(parent):
            module = process.load(parent, location)
            code = module.source.code if module.source else b""
            if not module.is_complete or re.search(rb"sys\.m(odules|eta_path)|__path__", code):
                return UNRESOLVED
            rest = ".".join(parts[length:])
            if any(
                type(option) is External for option in options(module.variables.get(rest, MISSING))
            ):
                return UNRESOLVED
            meant = f"{parent}:{rest}" if parts[length] in module.variables else None
            return _missing(Missing("submodule", parts[length], parent, meant))
    return _missing(Missing("module", parts[0], str(process.reader.environment.prefix)))


def _resolve_in(process: Process, module: Module, qualname: str) -> Resolved:
    with process.budget(module):
        owner: Value = module
        for name in qualname.split("."):
            if isinstance(owner, Class) and attributes.inherited(owner, name) is MISSING:
                is_open = not all(isinstance(each, Class) for each in owner.ancestors)
                if is_open or name.startswith("__") or owner.metaclass:
                    return UNRESOLVED
                closest = _closest(name, owner.variables)
                return _missing(Missing("member", name, owner.qualname, closest))
            found = process.definitions(attributes.attribute(owner, name, process))
            if not found and isinstance(owner, Module) and _is_closed(owner):
                closest = _closest(name, owner.variables)
                return _missing(Missing("attribute", name, owner.name, closest))
            definitions = [each for each in found if isinstance(each, Class | Function | Module)]
            if len(definitions or found) != 1:
                return UNRESOLVED
            owner = (definitions or found)[0]
        return _describe(owner)
    return UNRESOLVED


def _is_closed(module: Module) -> bool:
    return module.is_complete and not (module.source and _DYNAMIC.search(module.source.code))


def _describe(value: Value) -> Resolved:
    match value:
        case Class():
            info = describe(value)
            is_plain = (
                value.module.is_workspace
                or info.kind not in ("class", "unknown")
                or not _CONTAINER_BASES.isdisjoint(info.bases)
            )
            members = classes.enum_members(value) if info.kind == "enum" else None
            return Resolved("class", place=info.place, cls=info, members=members, is_plain=is_plain)
        case Function():
            return Resolved("function", place=value.code.place)
        case External() if value.dotted in _PLAIN_CLASSES:
            return Resolved("class", is_plain=True)
    is_data = isinstance(value, Constant | tuple | list | dict | Module)
    return Resolved("value") if is_data else UNRESOLVED


def _missing(why: Missing) -> Resolved:
    return Resolved("missing", why)


def _closest(name: str, names: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(names), n=1, cutoff=0.75)), None)
