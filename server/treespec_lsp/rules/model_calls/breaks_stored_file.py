"""The check of `breaks-stored-file`."""

import ast
from collections.abc import Iterator
from pathlib import Path

from treespec_core._internal import WireNode, quote
from treespec_lsp.model_calls.classes import class_of
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Defined
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.registrations import ClassInfo, Unregistered
from treespec_lsp.rules import class_fields
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.framework.type_wording import short_path
from treespec_lsp.rules.model_calls.records import BREAKS_STORED_FILE
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span

_MOST_NAMED = 3

_Break = tuple[Span, str]


def check(script: Script) -> Iterator[Finding]:
    # With a snapshot, the source code does not decide what loads.
    if not script.code.is_named or script.source.is_notebook or script.project.config.snapshot:
        return
    if not (script.scopes.classes or any("register" in it for it in script.scopes.words)):
        return
    broken: dict[_Break, dict[str, None]] = {}
    for spec in script.project.stored.specs():
        if spec.has_valid_shape:
            name = short_path(Path(spec.document.path), script.project.types.root)
            for found in _breaks(script, spec):
                broken.setdefault(found, {})[name] = None
    for (span, cause), names in broken.items():
        files = ", ".join(list(names)[:_MOST_NAMED])
        files += f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        message = f"this breaks {files}: {cause}"
        hint = f"undo the change, or write {'that file' if len(names) == 1 else 'those'} again"
        yield Finding(BREAKS_STORED_FILE, span, message, hint)


def _breaks(script: Script, spec: Spec) -> Iterator[_Break]:
    own: dict[int, tuple[WireNode, ast.ClassDef]] = {}
    for node, _, info in named_types(spec, script.project):
        if isinstance(info, Unregistered):
            yield from _lost_name(script, node, info)
        elif definition := _definition(script, info.cls):
            own[id(node)] = node, definition
    for finding in class_fields.check(spec, script.project) if own else ():
        index = finding.where.node if isinstance(finding.where, Site) else None
        # One about the namedtuple fields that the file lists has no node.
        places = [(Path(it.path), it.start.line) for it in finding.related]
        for node, definition in own.values():
            is_meant = index is None and (script.path, definition.lineno) in places
            if is_meant or (index is not None and spec.nodes[index] is node):
                stored = node.kind.names(node) or ()
                new = [it for it in _fields(definition) if last_name(it) not in stored]
                span = script.span(new[0]) if len(new) == 1 else script.name_span(definition)
                yield span, finding.message


def _lost_name(script: Script, node: WireNode, info: Unregistered) -> Iterator[_Break]:
    """The class is known by its name, by its fields, or by a registered name much like it."""
    stored = set(node.kind.names(node) or ())
    alike = [
        it for it in script.scopes.classes if stored and stored == {*map(last_name, _fields(it))}
    ]
    # Fields that several classes have do not say which of them the file was written with.
    cls = info.cls or (class_of(script, Defined(alike[0])) if len(alike) == 1 else None)
    cause = f"nothing registers {quote(info.name, 160)}"
    names = [it.name for it in info.near_misses[:1] if info.is_misspelt]
    if cls is not None:
        found = script.types.registrations_of(cls).found
        names += [it.name for it in found if it.name and it.registry == info.question.registry]
    for call in (it for it in script.scopes.calls if "register" in last_name(it)):
        for keyword in call.keywords:
            if isinstance(literal := keyword.value, ast.Constant) and literal.value in names:
                yield script.span(literal), cause
                return
    if definition := _definition(script, info.cls):
        yield script.name_span(definition), cause


def _definition(script: Script, cls: ClassInfo | None) -> ast.ClassDef | None:
    if cls is None or cls.place is None or cls.place.path != script.path:
        return None
    line = cls.place.start.line
    return next(
        (it for it in script.scopes.classes if (it.name, it.lineno) == (cls.name, line)), None
    )


def _fields(definition: ast.ClassDef) -> list[ast.expr]:
    return [each.target for each in definition.body if isinstance(each, ast.AnnAssign)]
