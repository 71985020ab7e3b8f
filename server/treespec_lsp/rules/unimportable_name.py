import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import defaultdict_file
from treespec_lsp.rules.framework.loading import name_to_import, pickled_classes
from treespec_lsp.rules.framework.named_types import (
    NamedImport,
    named_imports,
    named_types,
    related_source,
    renamings,
)
from treespec_lsp.rules.framework.records import Finding, ProgramCheck, Rule, SpecCheck
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.programs import LocatedProgram
from treespec_lsp.specs.spec import Site, Spec

if TYPE_CHECKING:
    from treespec_lsp.registrations import ClassInfo

RULE = Rule(
    name="unimportable-name",
    severity="error",
    summary="A factory, enum or class that the file names will not resolve.",
    message_pattern=r"(cannot import|the enum|the factory) .+",
    meaning="A defaultdict's factory, an enum key, the classes of a tagged context and a native "
    "namedtuple without a registered name are stored as a module and a name. The loader imports "
    "that module and fails if the name is not there. The checker reads the module instead, and "
    "says nothing of what it cannot read, such as a compiled module.",
    triggers=[
        "The name is `<lambda>`, lies inside a function, or is in `__main__`.",
        "The module is in neither the workspace nor the environment, or lacks the name.",
        "A class in the pickled sample inputs of a `.pt2` has moved, whatever its serialized name.",
        "The enum has no such member. torch cannot load a combination of flags.",
        "A factory is not callable, or in the torch dialect is nested in a class.",
    ],
    common_situations=[
        "`defaultdict(lambda: 0)` was saved.",
        "An enum was defined in the training script, and the file is loaded by another program.",
    ],
    solutions=[
        "Define the factory, enum or class at the top of an importable module, and save again.",
        "For sample inputs, keep the old name importable, or save with `example_inputs = None`.",
        "If only the loader has the package, add `package.*` to `known-types`.",
    ],
    prevention=["Use plain dicts with string keys in what a model takes and returns."],
    related=["unsafe-import", "unregistered-type"],
    bad=defaultdict_file("__main__", "<lambda>"),
    good=defaultdict_file("builtins", "int"),
)

_NOUNS = {"factory": "the factory", "enum": "the enum", "class": "the class", "called": "the class"}


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if info.status == "unregistered" and (failure := import_failure(info.reason)):
            cause, hint = failure
            message = f"cannot import the {reference.role} {quote(info.name, 160)}: {cause}"
            for site in spec.sites(node, reference.at):
                yield Finding(RULE, site, message, hint)
    for named in named_imports(spec, project):
        if fault := fault_of(named):
            for site in spec.sites(named.node, named.reference.at):
                yield Finding(RULE, site, *fault)
        elif named.reference.role == "enum":
            yield from _member(spec, named)


def import_failure(reason: object) -> tuple[str, str | None] | None:
    """The cause and the help, if `reason` is that a name cannot be imported."""
    from treespec_lsp.registrations.records import Missing
    from treespec_lsp.rules.framework import type_wording

    return type_wording.import_failure(reason) if isinstance(reason, Missing) else None


def fault_of(named: NamedImport) -> tuple[str, str | None] | None:
    """The message and the help for a name that does not give the loader what it needs."""
    node, reference, target = named
    role, name = reference.role, quote(reference.name, 160)
    if role == "enum" and ":" not in reference.name:
        module, _, qualname = reference.name.rpartition(".")
        hint = f"did you mean {quote(f'{module}:{qualname}', 160)}?" if module else None
        return f"cannot import the enum {name}: it has to be written as 'module:name'", hint
    if failure := import_failure(target.missing):
        return f"cannot import {_NOUNS[role]} {name}: {failure[0]}", failure[1]
    if role == "factory" and node.dialect == "torch" and "." in reference.name.partition(":")[2]:
        return (
            f"cannot import the factory {name}: torch looks for it directly in its module",
            "define it at the top of the module, and save the spec again",
        )
    if role == "factory" and target.kind == "value":
        return f"the factory {name} cannot be called", None
    if role == "enum" and target.kind != "unknown":
        is_enum = target.cls is not None and target.cls.kind in ("enum", "unknown")
        # torch subscripts whatever it finds, so a mapping works there.
        if not is_enum and not (target.kind == "value" and node.dialect == "torch"):
            return f"the enum {name} is not an enum class", None
    return None


def check_program(program: LocatedProgram, project: Project) -> Iterator[Finding]:
    """The classes that the sample inputs name."""
    spec = program.specs[0]
    for (module, qualname), found in pickled_classes(program, project):
        if not (found.missing and (failure := import_failure(found.missing))):
            continue
        named = list(named_types(spec, project))
        own = next(
            (each for each in named if each.info.cls and each.info.cls.qualname == qualname), None
        )
        # A package that is absent or only declared is one fault, which its type has shown already.
        is_unseen = any(each.info.registration is None for each in named)
        if found.missing.kind == "module" and own is None and is_unseen:
            continue
        cls = own.info.cls if own else None
        way_out = "set `example_inputs = None` on the program and save it again"
        if cls and cls.module != module:
            way_out = f"{_keeping_the_name(module, cls, project)}, or {way_out}"
        name = quote(f"{module}.{qualname}", 160)
        yield Finding(
            RULE,
            next(iter(spec.sites(own.node, own.reference.at))) if own else Site(0),
            f"cannot import {name}, which the sample inputs hold: {failure[0]}",
            way_out,
            related=related_source(cls.place if cls else None, "the class is here now"),
            spec=spec,
        )


def _keeping_the_name(old_module: str, cls: "ClassInfo", project: Project) -> str:
    holder = "the loading script" if old_module == "__main__" else f"the module {old_module}"
    if cls.place and name_to_import(cls.module, cls.place.path, None, project) is None:
        return f"move the class to a module that does not export, and import it in {holder}"
    return f"put `from {cls.module} import {cls.qualname}` in {holder}"


def _member(spec: Spec, named: NamedImport) -> Iterator[Finding]:
    node, reference, target = named
    member, members = reference.member, target.members
    if member is None or members is None or member in members:
        return
    close = difflib.get_close_matches(member, members, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"its members are {quote(members, 160)}"
    if "|" in member:
        close, hint = [], "torch cannot load a combination of flags; use its value as the key"
    at = (*(reference.at or ())[:-1], reference.member_key)
    for site in spec.sites(node, at):
        is_whole_text = isinstance(spec, LocatedSpec) and spec.cursor(site).value.data == member
        yield Finding(
            RULE,
            site,
            f"the enum {quote(reference.name, 160)} has no member {quote(member)}",
            hint,
            renamings(site, close if is_whole_text else ()),
            related_source(target.place, "the enum"),
        )


CHECKS = [
    SpecCheck(check, is_about_loading=True),
    ProgramCheck(check_program, is_about_loading=True),
]
