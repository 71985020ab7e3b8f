"""The check of `output-mismatch`."""

import ast
from collections.abc import Iterator, Sequence

from treespec_core._internal import count, quote
from treespec_lsp.contract.fit.misfits import closest
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.signature.printing import one_line
from treespec_lsp.model_calls.expected_failures import is_expected
from treespec_lsp.model_calls.outputs import OutputPart, output_part
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Access, Output
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.model_calls.call_mismatch import renaming
from treespec_lsp.rules.model_calls.records import OUTPUT_MISMATCH

_LONGEST_SHOWN = 160


def check(script: Script) -> Iterator[Finding]:
    if not script.has_models:
        return
    for node in script.scopes.parents:
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Load):
            yield from _access(script, node)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple | ast.List):
            yield from _unpacking(script, node.targets[0], node.value)


def _part(script: Script, node: ast.expr) -> OutputPart | None:
    output = script.values.value(node)
    if not (isinstance(output, Output) and script.holds(node)):
        return None
    part = output_part(script, output)
    return None if part and script.may_be_for_another_model(node, part.model) else part


def _access(script: Script, node: ast.Attribute | ast.Subscript) -> Iterator[Finding]:
    part = _part(script, node.value)
    taken = script.values.value(node) if part else None
    if part is None or not isinstance(taken, Output) or not part.lacks(step := taken.steps[-1]):
        return
    if is_expected(script, node, _raised(part, step)):
        return
    culprit = node if isinstance(node, ast.Attribute) else node.slice
    span = script.name_span(node) if isinstance(node, ast.Attribute) else script.span(culprit)
    if step.kind == "attribute":
        noun, names = "field", part.names if part.has_fields else ()
    else:
        noun = "index" if isinstance(step.key, int) else "key"
        names = part.names if part.has_keys else ()
    hint, fix = _what_it_is(part), None
    if step.key in part.names:
        access = f"[{step.key!r}]" if step.kind == "attribute" else f".{step.key}"
        hint = f"write `{access}`; {hint}"
    elif isinstance(step.key, str) and (meant := closest(step.key, names)):
        hint = f"did you mean {meant!r}?"
        if culprit is node or isinstance(culprit, ast.Constant):
            fix = renaming(script, culprit, meant)
    message = f"{label(part.contract, part.index)} has no {noun} {quote(step.key, 160)}"
    yield Finding(OUTPUT_MISMATCH, span, part.model.noted(message), hint, [fix] if fix else [])


def _raised(part: OutputPart, step: Access) -> Sequence[type[Exception]]:
    if step.kind == "attribute":
        return [AttributeError]
    return [KeyError] if part.kind == "mapping" else [KeyError, IndexError, TypeError]


def _unpacking(script: Script, target: ast.Tuple | ast.List, given: ast.expr) -> Iterator[Finding]:
    part = _part(script, given)
    if part is None or not (part.has_positions or part.has_keys):
        return
    wanted, found = len(target.elts), part.node.arity
    is_starred = any(isinstance(each, ast.Starred) for each in target.elts)
    fits = found >= wanted - 1 if is_starred else found == wanted
    if not (fits or is_expected(script, target, [ValueError])):
        message = f"{label(part.contract, part.index)} has {count(found, 'item')}, not {wanted}"
        yield Finding(
            OUTPUT_MISMATCH, script.span(target), part.model.noted(message), _what_it_is(part)
        )


def _what_it_is(part: OutputPart) -> str:
    shown = one_line(part.contract, part.index)
    return f"it is {shown if len(shown) <= _LONGEST_SHOWN else shown[:_LONGEST_SHOWN] + '...'}"
