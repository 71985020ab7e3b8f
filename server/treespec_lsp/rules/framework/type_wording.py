"""Puts discovery's answers into words, for the rules, the editor and `treespec types`.

It imports discovery, so a module that every run loads imports this one late.
"""

from pathlib import Path

from treespec_core._internal import quote
from treespec_lsp.registrations import Conditional, Registered, TypeInfo, Unregistered, answers
from treespec_lsp.registrations.edits import AddCall, AddKeyword
from treespec_lsp.registrations.records import (
    AsScript,
    Missing,
    OnImport,
    SearchCut,
    TypeRegistration,
)
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.text.ranges import FileRange

_DECLARE = "add the name to 'known-types'"
_SAVE_AGAIN = "and save the spec again"


def where(place: FileRange | None, root: Path) -> str:
    """`shop/data.py:31`."""
    if place is None:
        return "an unknown place"
    cell = "" if place.cell is None else f":cell {place.cell}"
    return f"{short_path(place.path, root)}{cell}:{place.start.line}"


def short_path(path: Path, root: Path) -> str:
    """Short inside `root` and inside an environment."""
    if "site-packages" in path.parts:
        return "/".join(path.parts[path.parts.index("site-packages") + 1 :])
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def description(info: TypeInfo) -> str:
    """One sentence on what registers the name, or why nothing does."""
    text = cause(info)
    is_path = isinstance(getattr(info, "reason", None), answers.UnreadFile)
    return f"{text if is_path else text[:1].upper() + text[1:]}."


def cause(info: TypeInfo) -> str:
    """`description` as a clause."""
    if isinstance(info, Registered):
        return _origin(info)
    return _condition(info) if isinstance(info, Conditional) else _absence(info)


def advice(info: TypeInfo) -> str | None:
    """What to do about a name that is not plainly registered, the main thing first."""
    if isinstance(info, Registered):
        return None
    if isinstance(info, Unregistered):
        if not info.is_misspelt:
            return _remedy(info)
        name, place = info.near_misses[0].name, info.near_misses[0].place
        registered = f", registered at {where(place, info.question.root)}" if place else ""
        return f"did you mean {name!r}{registered}?"
    match info.condition:
        case answers.UnreadFile(failure=failure) if failure.step == "open":
            return f"make that file readable, or {_DECLARE}"
        case answers.UnreadFile():
            return "correct that file; if its syntax is only new, run treespec on a newer Python"
        case answers.PackageAbsent(usual=usual):
            return f"{_loading_step(usual)} before loading; to check it, set 'python'"
        case SearchCut(None):
            return f"{_DECLARE}, or narrow the search with 'exclude' or 'source-roots'"
        case SearchCut():
            return f"if that statement registers it, {_DECLARE}"
        case TypeRegistration(is_name_computed=True):
            return f"if that gives this name, {_DECLARE}"
        case TypeRegistration(trigger=AsScript()):
            return "register the class on import, under a name that does not depend on `__main__`"
    return f"call `{info.condition.call}` before loading; if the loader does, {_DECLARE}"


def addition(info: TypeInfo, file: str, module: str | None) -> str:
    """What a program that lacks a registration has to add. `module` is its name for the module."""
    found = info.registration
    if found is None or found.module is None or isinstance(found.trigger, AsScript):
        return f"move its registration to the top of a module, and import that in {file}"
    if module is None:
        return (
            f"importing {found.module} would export or save again, so move the registration to a "
            f"module of its own, and import that in {file}"
        )
    call = found.call
    if call and call.startswith(f"{found.module}."):
        call = module + call.removeprefix(found.module)
    and_call = f" and `{call}`" if call else ""
    return f"add `import {module}`{and_call} to {file}, before the file is loaded"


def import_failure(missing: Missing) -> tuple[str, str | None]:
    """Why a name cannot be imported, and what to do."""
    name, owner = missing.name, missing.owner
    guess = missing.suggestion and f"did you mean {missing.suggestion!r}?"
    match missing.kind:
        case "lambda":
            remedy = "use a class, or a function defined at the top of a module"
            return "a lambda has no name that can be imported", remedy
        case "local":
            remedy = f"move it to the top of a module, {_SAVE_AGAIN}"
            return f"{name!r} is defined inside a function", remedy
        case "in-script":
            return (
                f"{name!r} was defined in the script that saved the spec, and '__main__' is "
                "another module in any other program",
                f"move it to a module that the loader imports, {_SAVE_AGAIN}",
            )
        case "module":
            return (
                f"there is no module {name!r} in the workspace or in {owner}",
                "set 'python' to an environment that has it, add its folder to 'source-roots', or "
                f"add '{name}.*' to 'known-types'",
            )
        case "submodule":
            remedy = f"write {missing.suggestion!r}"
            return f"{owner!r} has no submodule {name!r}", missing.suggestion and remedy
        case "attribute":
            return f"module {owner!r} has no {name!r}", guess
        case "member":
            return f"class {owner} has no {name!r}", guess
    return "it is not a class", None


def _origin(info: Registered) -> str:
    found = info.registration
    if info.basis == "declared":
        return f"declared by {info.declaration!r} in 'known-types'"
    if found is None:
        return f"built into {REGISTRIES[info.question.registry].library}"
    if info.basis == "snapshot":
        return f"in the snapshot, {_verb(found)} by `{found.call or f'import {found.module}'}`"
    if info.basis == "import":
        return f"needs no registration: loading does `import {found.module}`"
    how = f"`import {found.module}`" if found.module else "running a notebook"
    place = f" ({where(found.place, info.question.root)})" if found.place else ""
    return f"{_verb(found)} by {how}{place}"


def _verb(found: TypeRegistration) -> str:
    return "defined" if found.registry == "operator" else "registered"


def _condition(info: Conditional) -> str:
    found, root = info.condition, info.question.root
    if isinstance(found, answers.UnreadFile):
        return f"not checked: {_unread(found, root)}"
    if isinstance(found, answers.PackageAbsent):
        return f"not checked: no environment with {found.package} was found"
    if isinstance(found, SearchCut):
        if found.statement is None:
            return "not checked: too many files may register it"
        return (
            f"not checked: the statement at {where(found.statement, root)} takes too long to follow"
        )
    place = where(found.place, root)
    if found.is_name_computed:
        return f"perhaps registered at {place}, under a name computed at run time"
    if isinstance(found.trigger, AsScript):
        return f"{_verb(found)} only when its module runs as a script, `{found.call}` ({place})"
    return f"{_verb(found)} only when `{found.call}` is called ({place})"


def _unread(unread: answers.UnreadFile, root: Path) -> str:
    path, (step, why, line) = short_path(unread.path, root), unread.failure
    if step == "open":
        return f"{path} cannot be opened ({why})"
    if step == "decode":
        return f"{path} mentions it, but Python cannot decode that file ({why})"
    return f"{path} mentions it, but does not parse ({f'line {line}: ' if line else ''}{why})"


def _absence(info: Unregistered) -> str:
    question, root = info.question, info.question.root
    match info.reason:
        case answers.Placeholder():
            return "it is torch's stand-in for a type that was registered without a name"
        case answers.NoName(found):
            return f"its class is registered without a serialized name ({where(found.place, root)})"
        case answers.OtherName(found):
            return f"its class is registered as {found.name!r} ({where(found.place, root)})"
        case answers.OtherNamespace(found):
            place = where(found.place, root)
            return f"it is registered only in namespace {found.namespace!r} ({place})"
        case answers.OtherRegistry(found):
            has, needs = (REGISTRIES[side.registry].library for side in (found, question))
            place = where(found.place, root)
            return f"it is registered only with {has} ({place}), and {needs} loads this spec"
        case answers.ClassNotRegistered() if info.cls:
            place = where(info.cls.place, root)
            return f"a class {info.cls.qualname} exists ({place}), but nothing registers it"
        case answers.UnreadFile() as unread:
            return _unread(unread, root)
        case answers.PackageAbsent(package, environment):
            place = f"in {environment}" if environment else "where treespec runs"
            return f"no package {package!r} is installed {place}"
        case answers.NotInSnapshot(None):
            return "the snapshot does not hold it"
        case answers.NotInSnapshot(TypeRegistration() as found):
            if found.registry == question.registry:
                return f"the snapshot holds it only in namespace {found.namespace!r}"
            if {found.registry, question.registry} == {"native", "torch"}:
                return f"the snapshot holds it only for the {found.registry} dialect"
            return f"the snapshot holds it only for {REGISTRIES[found.registry].library}"
        case Missing() as missing:
            return f"it cannot be imported: {import_failure(missing)[0]}"
    return (
        f"no {'definition' if question.registry == 'operator' else 'registration'} of it was found"
    )


def _remedy(info: Unregistered) -> str | None:
    fix, root = info.fix, info.question.root
    if info.question.registry == "operator":
        if isinstance(info.reason, answers.NotInSnapshot):
            return "import its definition where the model is loaded, and take the snapshot again"
        return f"import the package that defines it before loading, and {_DECLARE}"
    match info.reason:
        case answers.Placeholder():
            return f"give that type a `serialized_type_name`, {_SAVE_AGAIN}"
        case answers.NoName(is_constant=True) if fix:
            return f"replace `register_constant` by `register_pytree_node` with `{fix.code}`"
        case answers.NoName(found) if fix:
            return f"pass `{fix.code}` in the call at {where(found.call_place, root)}"
        case answers.UnreadFile():
            return "save that file as UTF-8"
        case answers.PackageAbsent(usual=usual):
            first = f"; the loader must first {_loading_step(usual)}" if usual else ""
            is_output = usual and isinstance(usual.trigger, OnImport) and "Output" in info.name
            way_out = ", unless the model returns a plain tuple or dict" if is_output else ""
            return f"set 'python' to the loader's environment, or {_DECLARE}{first}{way_out}"
        case answers.NotInSnapshot(usual=usual):
            step = _loading_step(usual) if usual else "register it"
            return f"{step} where the spec is loaded, and take the snapshot again"
        case Missing() as missing:
            return import_failure(missing)[1]
        case answers.NotFound(FileRange() as place):
            return f"if it is among the names computed at {where(place, root)}, {_DECLARE}"
        case answers.ClassNotRegistered(is_installed=True) if fix:
            return f"call `{fix.code}` before loading"
    if isinstance(fix, AddCall) and info.cls:
        needed = f", and `import {fix.needed_import}`" if fix.needed_import else ""
        return f"add `{fix.code}` after the class at {where(info.cls.place, root)}{needed}"
    module = REGISTRIES[info.question.registry].module
    return f"register it with {module}; if code out of sight does, {_DECLARE}"


def _loading_step(usual: TypeRegistration | None) -> str:
    if usual and usual.call:
        return f"call `{usual.call}`"
    return f"`import {usual.module}`" if usual else "register it"


def fix_title(info: Unregistered, path: Path, fix: AddCall | AddKeyword) -> str:
    """For one of `info.fixes`, which edits `path`."""
    file = short_path(path, info.question.root)
    if isinstance(fix, AddKeyword):
        return f"Add {fix.code} in {file}"
    cls = next((cls for cls, each in info.fixes if each is fix), None)
    return f"Register {cls.qualname if cls else 'it'} as {quote(info.name, 160)} in {file}"
