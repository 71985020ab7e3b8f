"""The check of `call-mismatch`. `fit` finds the faults; this gives each a range and a fix."""

import ast
from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.contract.fit.matching import fit
from treespec_lsp.contract.fit.misfits import Misfit
from treespec_lsp.contract.fit.runtimes import Runtime, runtime_of
from treespec_lsp.contract.fit.wording import misfit_help, misfit_message
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.model_calls.expected_failures import Raised, is_expected
from treespec_lsp.model_calls.given_call import ScriptCall
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.rules.model_calls.records import CALL_MISMATCH
from treespec_lsp.text.lines import Span

_Culprit = ast.expr | ast.keyword

_FAULTS_OF_A_LEAF = frozenset(
    {"constant", "dtype", "rank", "size", "too-large", "too-small", "not-multiple", "guard"}
)
# The module compares the structure in a hook, which a call of `forward` itself goes around.
_FAULTS_IN_FORWARD = _FAULTS_OF_A_LEAF | {"unknown-keyword", "missing-keywords", "missing-keys"}


def check(script: Script) -> Iterator[Finding]:
    if not script.has_models:
        return
    for call in script.scopes.calls:
        loaded = script.values.value(call.func)
        if not (isinstance(loaded, Loaded) and loaded.is_callable and script.holds(call)):
            continue
        model = script.models.model_of(loaded)
        if model is None or script.may_be_for_another_model(call, model):
            continue
        program = model.program(loaded)
        if program and program.inputs and program.inputs.call:
            runtime = _runtime(script, loaded, program)
            for finding in _check_call(script, call, loaded, program.inputs, runtime):
                yield finding._replace(message=model.noted(finding.message))


def _runtime(script: Script, loaded: Loaded, program: Program) -> Runtime:
    """Of several releases, the oldest is the strictest."""
    release = min(script.project.target.numbers, default=None)
    if loaded.form == "compiled":
        return Runtime("aotinductor", release)
    return runtime_of(program.facts, release)


def _raised(misfit: Misfit, loaded: Loaded, runtime: Runtime) -> Raised:
    if misfit.kind in _FAULTS_OF_A_LEAF:
        return [AssertionError, RuntimeError, IndexError]
    if misfit.kind == "wrong-type":
        return [ValueError, AttributeError, TypeError, RuntimeError]
    is_compared_whole = runtime.name == "torch" and loaded.form != "forward"
    return [ValueError] if is_compared_whole else [ValueError, TypeError, LookupError, RuntimeError]


def _check_call(
    script: Script, call: ast.Call, loaded: Loaded, inputs: Contract, runtime: Runtime
) -> Iterator[Finding]:
    if runtime.name not in ("torch", "aotinductor"):
        return  # Only a comment can name such a model, and its runtime is not called like this.
    may_be_cast = loaded.is_cast or "autocast" in script.scopes.words
    tree = ScriptCall(script, call, with_dtypes=not may_be_cast)
    for misfit in fit(inputs, tree.given, runtime):
        if loaded.form == "forward" and misfit.kind not in _FAULTS_IN_FORWARD:
            continue
        if is_expected(script, call, _raised(misfit, loaded, runtime)):
            continue
        nodes = tree.nodes_to(misfit)
        span, fix = script.narrowest(call, *nodes), None
        if nodes and script.holds(culprit := nodes[-1]):
            if isinstance(culprit, ast.keyword) and span == script.span(culprit):
                span = script.name_span(culprit)
            fix = _fix(script, call, culprit, misfit, inputs)
        message, hint = misfit_message(misfit, inputs), misfit_help(misfit, inputs)
        yield Finding(CALL_MISMATCH, span, message, hint, [fix] if fix else [])


def _fix(
    script: Script, call: ast.Call, culprit: _Culprit, misfit: Misfit, inputs: Contract
) -> Fix | None:
    if misfit.meant and not isinstance(culprit, ast.Attribute):
        return renaming(script, culprit, misfit.meant)
    if misfit.kind == "positional-by-keyword":
        return _drop_keyword(script, call, culprit, misfit.expected)
    if misfit.kind == "keyword-by-position" and len(misfit.keys) == 1:
        return _add_keyword(script, call, culprit, str(misfit.keys[0]))
    takes_a_sequence = inputs.nodes[misfit.node].kind.type in (list, tuple)
    if misfit.kind == "wrong-type" and takes_a_sequence:
        return _other_brackets(script, culprit)
    return None


def renaming(script: Script, node: _Culprit, name: str) -> Fix | None:
    """Of a keyword, an attribute, or a key that is a plain literal."""
    title = f"Change to {quote(name)}"
    if not name.isidentifier():
        return None
    if isinstance(node, ast.keyword | ast.Attribute):
        return Fix(title, script.name_span(node), name)
    span = script.span(node)
    mark = script.document.text[span.start]
    return Fix(title, span, f"{mark}{name}{mark}") if mark in "'\"" else None


def _drop_keyword(script: Script, call: ast.Call, key: _Culprit, position: object) -> Fix | None:
    """Only for the argument that already stands in its position."""
    is_next = call.keywords[:1] == [key] and position == len(call.args)
    if not is_next or any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    start = script.span(key).start
    end = script.document.text.index("=", start) + 1
    return Fix("Pass it by position", Span(start, end), "")


def _add_keyword(script: Script, call: ast.Call, argument: _Culprit, name: str) -> Fix | None:
    """Only for the last positional argument, unless it has brackets of its own around it."""
    if call.args[-1:] != [argument] or not name.isidentifier():
        return None
    start = script.span(argument).start
    before = script.document.text[script.span(call.func).end : start].strip()
    if before != "(" and not before.endswith(","):
        return None
    return Fix(f"Pass it as {name}=", Span(start, start), f"{name}=")


def _other_brackets(script: Script, node: _Culprit) -> Fix | None:
    if not isinstance(node, ast.List | ast.Tuple):
        return None
    span = script.span(node)
    inside = script.document.text[span.start + 1 : span.end - 1]
    if node.elts and script.span(node.elts[0]).start == span.start:
        return None  # A tuple without brackets.
    if isinstance(node, ast.Tuple):
        return Fix("Change to a list", span, f"[{inside}]")
    if len(node.elts) == 1 and not inside.rstrip().endswith(","):
        inside += ","
    return Fix("Change to a tuple", span, f"({inside})")
