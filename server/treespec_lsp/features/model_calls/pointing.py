"""Hover and go to definition: on a model, its path, its result, and a registered class."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path

from treespec_core import treespec_pprint
from treespec_core._internal import Dialect, Options, read_nodes
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.signature.printing import one_line
from treespec_lsp.features.definition import Definition
from treespec_lsp.features.hover import MOST_LINES, Hover
from treespec_lsp.features.markup import Block, CodeBlock, InlineCode, clipped
from treespec_lsp.features.model_calls.repair import parsed_up_to
from treespec_lsp.features.templates import custom_node
from treespec_lsp.formats.code.tokens import tokens_of
from treespec_lsp.model_calls.classes import class_of
from treespec_lsp.model_calls.models import LoadedModel
from treespec_lsp.model_calls.outputs import output_part
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Defined, Imported, Loaded, MadeClass, Output, Value
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.registrations import ClassInfo, Registered, TypeRegistration
from treespec_lsp.registrations.answers import Question
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.rules.framework.named_types import REGISTERED_ROLES, registry_of
from treespec_lsp.rules.framework.records import references
from treespec_lsp.rules.framework.type_wording import short_path
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange, Position

_MOST_FILES = 10
_WIDEST_RESULT = 2_000

_Word = ast.Name | ast.Attribute | ast.Constant | ast.ClassDef


def hover(script: Script, offset: int) -> Hover | None:
    script = _parsed_at(script, offset)
    for node, span in _words_at(script, offset):
        value = _value_at(script, node)
        if isinstance(value, Output) and (part := output_part(script, value, as_returned=True)):
            title = f"{label(part.contract, part.index)} of {_short(script, part.model.path)}"
            shown = [clipped(one_line(part.contract, part.index), _WIDEST_RESULT)]
            return Hover([[InlineCode(title, True)], CodeBlock(shown)], span)
        if isinstance(value, Loaded):
            model = script.models.model_of(value)
        else:
            model = _model_at(script, node)
        if model:
            lines = file_signature(model.specs, lambda path: script.project)
            shown = lines if len(lines) <= MOST_LINES else [*lines[:MOST_LINES], "..."]
            return Hover([[InlineCode(_short(script, model.path), True)], CodeBlock(shown)], span)
        if (cls := _class_at(script, node)) and (blocks := list(_describe(script, cls))):
            return Hover(blocks, span)
    return None


def definition(script: Script, offset: int) -> Definition | None:
    """Only for a literal: the user's Python server leads from a name to its binding."""
    script = _parsed_at(script, offset)
    for node, span in _words_at(script, offset):
        if isinstance(node, ast.Constant) and (model := _model_at(script, node)):
            return Definition(span, [FileRange(model.path, Position(1, 1), Position(1, 1))])
    return None


def _parsed_at(script: Script, offset: int) -> Script:
    if script.source.tree is not None:
        return script
    for token in tokens_of(script.document.text):
        end = token.start + len(token.text)
        if token.start <= offset < end:
            return parsed_up_to(script, end)
    return script


def _value_at(script: Script, node: _Word) -> Value:
    """A target has the value that it is given, and a key that of its item."""
    parent = script.scopes.parents[node]
    if (
        isinstance(parent, ast.Subscript)
        and parent.slice is node
        and isinstance(node, ast.Constant)
    ):
        return script.values.value(parent)
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return script.values.assigned(node)
    return script.values.value(node) if isinstance(node, ast.expr) else None


def _words_at(script: Script, offset: int) -> Iterator[tuple[_Word, Span]]:
    line = script.document.lines.locate(offset)[0] + 1
    for node in script.scopes.parents:
        if isinstance(node, ast.ClassDef) and node.lineno == line:
            span = script.name_span(node)
        elif isinstance(node, ast.Name | ast.Attribute | ast.Constant) and node.end_lineno == line:
            span = script.name_span(node) if isinstance(node, ast.Attribute) else script.span(node)
        else:
            continue
        if span.start <= offset < span.end:
            yield node, span


def _model_at(script: Script, node: _Word) -> LoadedModel | None:
    """The model whose path `node` is, or is a literal part of."""
    if isinstance(node, ast.ClassDef) or not script.loads:
        return None
    nodes: list[ast.expr] = [node]
    if isinstance(node, ast.Constant):
        nodes += [
            outer for outer, _ in script.scopes.ancestors(node) if isinstance(outer, ast.expr)
        ]
    texts = set(map(script.models.path_text, nodes)) - {None}
    for _, loaded, model in script.loads:
        if loaded.path and script.models.path_text(loaded.path) in texts:
            return model
    return None


def _class_at(script: Script, node: _Word) -> ClassInfo | None:
    """On its definition, or on the callee, the class or the name in a registering call."""
    if isinstance(node, ast.ClassDef):
        return class_of(script, Defined(node))
    call = script.scopes.parents[node]
    call = script.scopes.parents[call] if isinstance(call, ast.keyword) else call
    if isinstance(call, ast.Call) and call.args and "register" in last_name(call):
        cls = script.values.value(call.args[0])
        is_meant = node in (call.func, call.args[0]) or isinstance(node, ast.Constant)
        if is_meant and isinstance(cls, Imported | Defined | MadeClass):
            return class_of(script, cls)
    return None


def _describe(script: Script, cls: ClassInfo) -> Iterator[Block]:
    found = script.types.registrations_of(cls).found
    for each in {(one.registry, one.namespace, one.name): one for one in found}.values():
        if drawing := _drawing(script, each):
            yield CodeBlock(drawing.split("\n")[:MOST_LINES])
        start = f"Registered with {REGISTRIES[each.registry].library}"
        if each.name is None:
            unnamed = (
                "under a computed name" if each.is_name_computed else "with no serialized name"
            )
            yield [f"{start}, {unnamed}."]
            continue
        yield [f"{start} as ", InlineCode(each.name), "."]
        files = _files_needing(script, each)
        listed = [part for file in files[:_MOST_FILES] for part in (", ", InlineCode(file))][1:]
        more = f" and {len(files) - _MOST_FILES} more" if len(files) > _MOST_FILES else ""
        yield ["Needed by ", *listed, f"{more}."] if files else ["No stored file needs it."]


def _drawing(script: Script, found: TypeRegistration) -> str | None:
    name = found.name or (found.cls.name if found.cls else "")
    question = Question(name, found.registry, found.namespace, script.types.root)
    # Only the native form of a namedtuple holds its fields.
    dialect: Dialect = "torch" if found.layout == "model-output" else "native"
    template = custom_node(Registered(question, "source", found), dialect)
    if template is None:
        return None
    return treespec_pprint(read_nodes(json.loads(template.text), Options(dialect)).spec)


def _files_needing(script: Script, found: TypeRegistration) -> list[str]:
    paths = (
        spec.document.path
        for spec in script.project.stored.specs()
        if registry_of(spec) == found.registry
        and any(named.name == found.name for _, named in references(spec, *REGISTERED_ROLES))
    )
    return [_short(script, Path(path)) for path in dict.fromkeys(paths)]


def _short(script: Script, path: Path) -> str:
    return short_path(path, script.project.types.root)
