"""Works out what importing a module and walking a qualified name in it would give."""

import builtins
import difflib
import re
from collections.abc import Callable, Iterable

from treespec_lsp.discovery import attributes, classes
from treespec_lsp.discovery.program import Program
from treespec_lsp.discovery.records import Target
from treespec_lsp.discovery.values import (
    MISSING,
    Class,
    Constant,
    External,
    Function,
    Module,
    Site,
    Value,
    options,
)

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
_UNKNOWN = Target("unknown")


def resolve(
    program: Program, module_name: str, qualname: str, is_trusted: Callable[[str], bool]
) -> Target:
    """`is_trusted` says of a package that it may be missing here and present in the loader."""
    if "<lambda>" in qualname:
        problem = "a lambda has no name that can be imported"
        return _missing(problem, "use a class, or a function defined at the top of a module")
    if "<locals>" in qualname:
        problem = f"{qualname!r} is defined inside a function, so it cannot be imported"
        return _missing(problem, "move it to the top of a module, and save the spec again")
    if module_name in ("__main__", "__mp_main__"):
        if is_trusted("__main__"):
            return _UNKNOWN
        return _missing(
            f"{qualname!r} was defined in the script that saved the spec, and '__main__' is "
            "another module in any other program",
            "the loader imports the module that the spec names, so move it to one that every "
            "program can import, and save the spec again",
        )
    if f"{module_name}.{qualname}" in _PLAIN_CLASSES:
        return Target("class", is_plain=True)
    if module_name == "builtins":
        return _resolve_builtin(qualname)
    targets = [
        _resolve_in(program, program.load(module_name, location), qualname)
        for location in program.finder.find_all(module_name)
    ] or [_absent_module(program, module_name)]
    best = next((target for target in targets if target.kind != "missing"), targets[0])
    return _UNKNOWN if best.kind == "missing" and is_trusted(module_name) else best


def _resolve_builtin(qualname: str) -> Target:
    name, _, rest = qualname.partition(".")
    if not hasattr(builtins, name):
        return _missing(f"module 'builtins' has no {name!r}", _suggestion(name, vars(builtins)))
    value = getattr(builtins, name)
    if rest or not callable(value):
        return _UNKNOWN if rest else Target("value")
    return Target("class" if isinstance(value, type) else "function")


def _absent_module(program: Program, name: str) -> Target:
    parts = name.split(".")
    for length in range(min(len(parts) - 1, 32), 0, -1):
        parent = ".".join(parts[:length])
        if location := program.finder.find(parent):
            module = program.load(parent, location)
            data = module.source.data if module.source else b""
            if not module.is_complete or re.search(rb"sys\.m(odules|eta_path)|__path__", data):
                return _UNKNOWN
            rest = ".".join(parts[length:])
            if any(type(it) is External for it in options(module.variables.get(rest, MISSING))):
                return _UNKNOWN
            advice = f"write '{parent}:{rest}'" if parts[length] in module.variables else None
            return _missing(f"{parent!r} has no submodule {parts[length]!r}", advice)
    prefix = program.finder.environment.prefix
    return _missing(
        f"there is no module {parts[0]!r} in the workspace or in {prefix}",
        "set 'python' to an environment that has it, add its folder to 'source-roots', or add "
        f"'{parts[0]}.*' to 'known-types'",
    )


def _resolve_in(program: Program, module: Module, qualname: str) -> Target:
    with program.budget(module):
        owner: Value = module
        for name in qualname.split("."):
            if isinstance(owner, Class) and attributes.inherited(owner, name) is MISSING:
                is_open = not all(isinstance(each, Class) for each in owner.ancestors)
                if is_open or name.startswith("__") or owner.metaclass:
                    return _UNKNOWN
                problem = f"class {owner.qualname} has no {name!r}"
                return _missing(problem, _suggestion(name, owner.variables))
            found = program.definitions(attributes.attribute(owner, name, program))
            if not found and isinstance(owner, Module) and _is_closed(owner):
                problem = f"module {owner.name!r} has no {name!r}"
                return _missing(problem, _suggestion(name, owner.variables))
            definitions = [each for each in found if isinstance(each, Class | Function | Module)]
            if len(definitions or found) != 1:
                return _UNKNOWN
            owner = (definitions or found)[0]
        return _describe(owner)
    return _UNKNOWN


def _is_closed(module: Module) -> bool:
    return module.is_complete and not (module.source and _DYNAMIC.search(module.source.data))


def _describe(value: Value) -> Target:
    match value:
        case Class():
            info = classes.describe(value)
            is_plain = (
                value.module.is_workspace
                or info.kind not in ("class", "unknown")
                or classes.has_ancestor(value, _CONTAINER_BASES)
            )
            members = classes.enum_members(value) if info.kind == "enum" else None
            return Target("class", place=info.place, cls=info, members=members, is_plain=is_plain)
        case Function():
            return Target("function", place=Site(value.scope.source, value.node).place)
        case External() if value.dotted in _PLAIN_CLASSES:
            return Target("class", is_plain=True)
    return (
        Target("value") if isinstance(value, Constant | tuple | list | dict | Module) else _UNKNOWN
    )


def _missing(problem: str, advice: str | None) -> Target:
    return Target("missing", problem, advice)


def _suggestion(name: str, names: Iterable[str]) -> str | None:
    close = difflib.get_close_matches(name, list(names), n=1, cutoff=0.75)
    return f"did you mean {close[0]!r}?" if close else None
