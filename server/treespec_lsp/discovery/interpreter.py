"""Runs statements on abstract values, to see which registrations an import would reach.

A test that cannot be decided runs both ways, and a loop over unknown items runs once.
"""

import ast
import enum
from collections.abc import Callable, Sequence
from functools import partial

from treespec_lsp.discovery import attributes, calls, classes, expressions
from treespec_lsp.discovery.values import (
    UNKNOWN,
    Class,
    Frame,
    Instance,
    Lazy,
    Module,
    Site,
    Value,
    either,
    elements,
)

_DEEPEST_IMPORT = 10


class Flow(enum.IntEnum):
    """How a block ends. Of two possible ends, the lower one lets more code run."""

    ONWARD = 0
    CONTINUE = 1
    BREAK = 2
    EXIT = 3


def run_block(body: Sequence[ast.stmt], frame: Frame) -> Flow:
    for statement in body:
        if flow := _run(statement, frame):
            return flow
    return Flow.ONWARD


def _run(node: ast.stmt, frame: Frame) -> Flow:
    evaluate = partial(expressions.evaluate, frame=frame)
    match node:
        case ast.Expr():
            evaluate(node.value)
        case ast.Assign():
            value = evaluate(node.value)
            for target in node.targets:
                assign(target, value, frame)
        case ast.AnnAssign():
            if frame.owner and not frame.is_function and isinstance(node.target, ast.Name):
                frame.owner.annotations[node.target.id] = node.annotation
            if node.value:
                assign(node.target, evaluate(node.value), frame)
        case ast.AugAssign():
            value = expressions.combine(node.op, evaluate(node.target), evaluate(node.value))
            assign(node.target, value, frame)
        case ast.Import() | ast.ImportFrom():
            _run_import(node, frame)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            bind(node.name, calls.define_function(node, frame), frame)
        case ast.ClassDef():
            bind(node.name, classes.define_class(node, frame), frame)
        case ast.If():
            return _run_if(node, frame)
        case ast.For() | ast.AsyncFor():
            return _run_loop(node, frame)
        case ast.While():
            _forget_assigned(node, frame)
            _run_one_of([node.body, []], frame)
            return run_block(node.orelse, frame)
        case ast.Try() | ast.TryStar():
            handlers = [handler.body for handler in node.handlers]
            flow = _run_one_of([node.body + node.orelse, *handlers], frame)
            return run_block(node.finalbody, frame) or flow
        case ast.With() | ast.AsyncWith():
            for item in node.items:
                evaluate(item.context_expr)
                if item.optional_vars:
                    assign(item.optional_vars, UNKNOWN, frame)
            return run_block(node.body, frame)
        case ast.Match():
            return _run_one_of([*(case.body for case in node.cases), []], frame)
        case ast.Global() | ast.Nonlocal():
            frame.shared_names.update(node.names)
        case ast.Return():
            frame.results.append(evaluate(node.value) if node.value else None)
            return Flow.EXIT
        case ast.Raise():
            return Flow.EXIT
        case ast.Break():
            return Flow.BREAK
        case ast.Continue():
            return Flow.CONTINUE
    return Flow.ONWARD


def bind(name: str, value: Value, frame: Frame) -> None:
    if name in frame.shared_names:
        # Whether the function has run by the time the name is read is anyone's guess.
        while frame.parent and name not in frame.variables:
            frame = frame.parent
        value = either([frame.variables.get(name, UNKNOWN), value])
    frame.variables[name] = value


def assign(target: ast.expr, value: Value, frame: Frame) -> None:
    match target:
        case ast.Name():
            bind(target.id, value, frame)
        case ast.Tuple() | ast.List():
            shift = 0
            for index, each in enumerate(target.elts):
                if isinstance(each, ast.Starred):
                    shift = len(target.elts)
                    rest = slice(index, index + 1 - shift or None)
                    assign(each.value, expressions.subscript(value, rest), frame)
                else:
                    assign(each, expressions.subscript(value, index - shift), frame)
        case ast.Attribute():
            owner = expressions.evaluate(target.value, frame)
            if isinstance(owner, Class | Instance | Module):
                owner.variables[target.attr] = value
        case ast.Subscript():
            table = expressions.evaluate(target.value, frame)
            if isinstance(table, dict):
                key = expressions.evaluate(target.slice, frame)
                table[expressions.as_key(key)] = value


def _run_if(node: ast.If, frame: Frame) -> Flow:
    if getattr(node.test, "id", getattr(node.test, "attr", None)) == "TYPE_CHECKING":
        # Its imports say where a lazy package's names come from, but none of its calls is made.
        bindings = [each for each in node.body if not isinstance(each, ast.Expr | ast.For)]
        return _run_one_of([bindings, node.orelse], frame)
    verdict = expressions.decide(node.test, frame)
    if verdict is None:
        return _run_one_of([node.body, node.orelse], frame)
    if not verdict and frame.parent is None and b"__main__" in frame.source.text_of(node.test):
        frame.module.entry_points.append(Site(frame.source, node))
    return run_block(node.body if verdict else node.orelse, frame)


def _run_one_of(blocks: Sequence[Sequence[ast.stmt]], frame: Frame) -> Flow:
    """Runs each block from the same start, and joins the variables of those that go on."""
    variables = frame.variables
    start, ends, flows = dict(variables), [], []
    for block in blocks:
        # Names that an earlier block bound stay, as a handler may use what `try` got to.
        variables.update(start)
        flows.append(run_block(block, frame))
        ends.append(dict(variables))
    ends = [end for end, flow in zip(ends, flows, strict=True) if flow != Flow.EXIT] or ends
    for name in ends[-1]:
        if len(ends) == 1 or any(end.get(name) is not variables[name] for end in ends):
            variables[name] = either(end[name] for end in ends if name in end)
    return min(flows)


def _run_loop(node: ast.For | ast.AsyncFor, frame: Frame) -> Flow:
    for item in elements(expressions.evaluate(node.iter, frame)):
        frame.program.spend_step()
        assign(node.target, item, frame)
        if item is UNKNOWN:
            _run_one_of([node.body, []], frame)
            continue
        flow = run_block(node.body, frame)
        if flow >= Flow.BREAK:
            return Flow.EXIT if flow == Flow.EXIT else Flow.ONWARD
    # A `break` that may or may not happen makes the `else` block uncertain.
    return _run_one_of([node.orelse, []], frame) if node.orelse else Flow.ONWARD


def _forget_assigned(loop: ast.While, frame: Frame) -> None:
    for node in ast.walk(loop):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bind(node.id, UNKNOWN, frame)


def _run_import(node: ast.Import | ast.ImportFrom, frame: Frame) -> None:
    program, importer = frame.program, frame.module

    def lazily(compute: Callable[..., Value], *args: object) -> Lazy:
        return Lazy(partial(compute, *args), is_cheap=True)

    if isinstance(node, ast.Import):
        named = [alias.name for alias in node.names]
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            bind(alias.asname or name, lazily(program.import_module, name, importer), frame)
    else:
        origin = _absolute_name(node, importer)
        named = [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        for alias in node.names:
            if alias.name == "*":
                importer.stars.append(origin)
            else:
                value = lazily(attributes.import_from, origin, alias.name, importer, program)
                bind(alias.asname or alias.name, value, frame)
    # Modules that take part in registering run in their real order, since they may fill a list.
    # An indented import may be there just to avoid a cycle, as under `if TYPE_CHECKING`.
    if importer.is_workspace and node.col_offset == 0 and program.import_depth < _DEEPEST_IMPORT:
        for name in named:
            location = program.finder.find(name, importer.location.file)
            file = location.file if location else None
            if file and file in program.selected:
                program.import_module(name, importer)


def _absolute_name(node: ast.ImportFrom, importer: Module) -> str:
    if not node.level:
        return node.module or ""
    parts = importer.name.split(".")
    kept = len(parts) - node.level + bool(importer.location.folders)
    return ".".join([*parts[: max(kept, 0)], *filter(None, [node.module])])
