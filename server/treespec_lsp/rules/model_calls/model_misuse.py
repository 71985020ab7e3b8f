"""The check of `model-misuse`. It needs only to know the loader, and not the file."""

import ast
from collections.abc import Iterator

from treespec_lsp.model_calls.expected_failures import is_expected
from treespec_lsp.model_calls.library_calls import MODULE_METHODS
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.rules.model_calls.records import MODEL_MISUSE
from treespec_lsp.text.lines import Span

_MODES = ("eval", "train")


def check(script: Script) -> Iterator[Finding]:
    if not script.loads:
        return
    for call in filter(script.holds, script.scopes.calls):
        callee = call.func
        if _form(script, callee) == "program":
            if not is_expected(script, call, [RuntimeError]):
                yield _program_called(script, callee)
        elif isinstance(callee, ast.Attribute):
            yield from _method_called(script, call, callee)


def _form(script: Script, node: ast.expr) -> str | None:
    """Of a model that was loaded rightly, and whose methods are still its own."""
    loaded = script.values.value(node)
    if not isinstance(loaded, Loaded) or (loaded.may_be_patched and loaded.form == "module"):
        return None
    model = script.models.model_of(loaded)
    return loaded.form if model is None or model.suits(loaded) else None


def _program_called(script: Script, callee: ast.expr) -> Finding:
    span = script.span(callee)
    fix = Fix("Call its `.module()`", Span(span.end, span.end), ".module()")
    message = "an exported program cannot be called"
    hint = "call its `.module()`, and keep that for later calls"
    return Finding(MODEL_MISUSE, script.narrowest(callee), message, hint, [fix])


def _method_called(script: Script, call: ast.Call, method: ast.Attribute) -> Iterator[Finding]:
    name = method.attr
    if name not in (*MODULE_METHODS, "forward", "module"):
        return
    raised: type[Exception] = AttributeError
    match _form(script, method.value):
        case "module" if name in _MODES:
            message, raised = f"a loaded module refuses {name}()", NotImplementedError
        case "program" if name != "module":
            message = f"an exported program has no {name}()"
        case "compiled":
            message = f"an AOTInductor model has no {name}()"
        case _:
            return
    if is_expected(script, call, [raised]):
        return
    if name in _MODES:
        hint = f"remove it; the mode is fixed at export, so call {name}() on the model before that"
    elif name in ("forward", "module") and _form(script, method.value) == "compiled":
        hint = "call the model itself"
    elif _form(script, method.value) == "compiled":
        hint = "remove it; the device and the dtypes are fixed when the model is compiled"
    else:
        hint = "use its `.module()`"
    fixes = [_removal(script, call, method)] if name == "eval" else []
    yield Finding(MODEL_MISUSE, script.name_span(method), message, hint, fixes)


def _removal(script: Script, call: ast.Call, method: ast.Attribute) -> Fix:
    """Of the whole line, if it does nothing else and its block has other statements."""
    title, text = "Remove `.eval()`", script.document.text
    statement = script.scopes.parents[call]
    span = script.span(call)
    owner = ast.unparse(method.value)
    does_nothing_else = "(" not in owner and (
        isinstance(statement, ast.Expr)
        or (isinstance(statement, ast.Assign) and [*map(ast.unparse, statement.targets)] == [owner])
    )
    if not (does_nothing_else and isinstance(statement, ast.stmt)):
        dot = text.rindex(".", span.start, script.name_span(method).start)
        return Fix(title, Span(dot, span.end), "")
    start, end = script.span(statement)
    line_start, indent = script.line_start(start)
    line_end = script.document.lines.line_span(script.document.lines.locate(end)[0]).end
    blocks = (block for _, block in ast.iter_fields(script.scopes.parents[statement]))
    is_alone = any(block == [statement] for block in blocks)
    if is_alone or line_start + len(indent) != start or text[end:line_end].strip():
        return Fix(title, Span(start, end), "pass")
    return Fix(title, Span(line_start, min(line_end + len(script.newline), len(text))), "")
