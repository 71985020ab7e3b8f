"""The check of `breaks-stored-file`."""

import ast
from collections.abc import Iterator
from pathlib import Path

from treespec_core._internal import UnresolvedRecord, WireNode, quote
from treespec_lsp.model_calls.classes import class_of
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Defined
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.registrations import ClassInfo, Unregistered
from treespec_lsp.rules import class_fields
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.framework.type_wording import short_path
from treespec_lsp.rules.model_calls import changed_class
from treespec_lsp.rules.model_calls.records import BREAKS_STORED_FILE
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span

_MOST_NAMED = 3

_Break = tuple[Span, str]


def check(script: Script) -> Iterator[Finding]:
    if script.source.tree is None:
        return
    # With a snapshot, the source code does not decide what loads.
    if not script.code.is_named or script.source.is_notebook or script.project.config.snapshot:
        return
    broken: dict[_Break, dict[str, None]] = {}
    for spec in script.project.stored.specs():
        if not spec.has_valid_shape:
            continue
        found = [*_breaks(script, spec)] if spec.names_a_type and _may_define_types(script) else []
        found += _lost_sample_classes(script, spec)
        name = short_path(Path(spec.document.path), script.project.types.root)
        for each in found:
            broken.setdefault(each, {})[name] = None
    for (span, cause), names in broken.items():
        files = ", ".join(list(names)[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            files += f" and {len(names) - _MOST_NAMED} more"
        message = f"this breaks {files}: {cause}"
        hint = f"undo the change, or write {'that file' if len(names) == 1 else 'those'} again"
        yield Finding(BREAKS_STORED_FILE, span, message, hint)


def _may_define_types(script: Script) -> bool:
    return bool(script.scopes.classes) or any("register" in word for word in script.scopes.words)


def _breaks(script: Script, spec: Spec) -> Iterator[_Break]:
    own: list[tuple[WireNode, ast.ClassDef]] = []
    for node, _, info in named_types(spec, script.project):
        if isinstance(info, Unregistered):
            yield from _lost_name(script, node, info)
        elif definition := _definition(script, info.cls):
            own.append((node, definition))
    if not own:
        return
    findings = [
        *class_fields.check(spec, script.project),
        *changed_class.check(spec, script.project),
    ]
    for finding in findings:
        index = finding.where.node if isinstance(finding.where, Site) else None
        # One about the namedtuple fields that the file lists has no node.
        places = [(Path(related.path), related.start.line) for related in finding.related]
        for node, definition in own:
            is_meant = index is None and (script.path, definition.lineno) in places
            if is_meant or (index is not None and spec.nodes[index] is node):
                yield _changed_part(script, node, definition), finding.message


def _changed_part(script: Script, node: WireNode, definition: ast.ClassDef) -> Span:
    """The one field that the stored node lacks, or else the name of the class."""
    stored = set(node.kind.names(node) or ())
    if isinstance(node.kind, UnresolvedRecord):
        stored.update(node.context.get("meta", ()))
    new = [field for field in _fields(definition) if last_name(field) not in stored]
    return script.span(new[0]) if len(new) == 1 else script.name_span(definition)


def _lost_sample_classes(script: Script, spec: Spec) -> Iterator[_Break]:
    """The classes that a model's sample inputs expect in this module, and that it lacks."""
    names = spec.program.pickled_names if spec.role == "input" else []
    for module, qualname in names:
        if module.rpartition(".")[2] not in (script.path.stem, script.path.parent.name):
            continue
        location = script.types.codebase.finder.find(module)
        if location is None or location.file != script.path:
            continue
        if script.types.resolve(module, qualname).kind != "missing":
            continue
        kept = {name.qualname for name in names}
        classes = [each.info.cls for each in named_types(spec, script.project)]
        definitions = [
            _definition(script, cls) for cls in classes if cls and cls.qualname not in kept
        ]
        renamed = next(filter(None, definitions), None)
        span = script.name_span(renamed) if renamed else script.document.lines.line_span(0)
        yield span, f"its sample inputs hold {quote(qualname, 160)}, which this module lacks"


def _lost_name(script: Script, node: WireNode, info: Unregistered) -> Iterator[_Break]:
    """The class is known by its name, by its fields, or by a registered name much like it."""
    stored = set(node.kind.names(node) or ())
    classes = script.scopes.classes if stored else []
    alike = [each for each in classes if stored == {*map(last_name, _fields(each))}]
    # Fields that several classes have do not say which of them the file was written with.
    cls = info.cls or (class_of(script, Defined(alike[0])) if len(alike) == 1 else None)
    cause = f"nothing registers {quote(info.name, 160)}"
    names = [miss.name for miss in info.near_misses[:1] if info.is_misspelt]
    if cls is not None:
        for found in script.types.registrations_of(cls).found:
            if found.name and found.registry == info.question.registry:
                names.append(found.name)
    for call in script.scopes.calls:
        if "register" not in last_name(call):
            continue
        for keyword in call.keywords:
            if isinstance(literal := keyword.value, ast.Constant) and literal.value in names:
                yield script.span(literal), cause
                return
    if definition := _definition(script, info.cls):
        yield script.name_span(definition), cause


def _definition(script: Script, cls: ClassInfo | None) -> ast.ClassDef | None:
    if cls is None or cls.place is None or cls.place.path != script.path:
        return None
    for definition in script.scopes.classes:
        if (definition.name, definition.lineno) == (cls.name, cls.place.start.line):
            return definition
    return None


def _fields(definition: ast.ClassDef) -> list[ast.expr]:
    return [each.target for each in definition.body if isinstance(each, ast.AnnAssign)]
