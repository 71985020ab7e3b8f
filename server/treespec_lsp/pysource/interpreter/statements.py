"""Runs statements. A test that cannot be decided runs both ways."""

import ast
import dataclasses
import sys
from collections.abc import Callable, Sequence
from functools import partial

from treespec_lsp.pysource.imports import is_type_checking, origin_of
from treespec_lsp.pysource.interpreter import attributes, calls, classes, containers, operators
from treespec_lsp.pysource.interpreter.attributes import bind
from treespec_lsp.pysource.interpreter.expressions import (
    assign,
    change_each,
    decide,
    define_function,
    evaluate,
    evaluate_all,
    keywords,
)
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    External,
    Lazy,
    Value,
    either,
    options,
    parts,
)
from treespec_lsp.pysource.interpreter.values import (
    BREAK,
    CONTINUE,
    LOOSE,
    NEXT,
    RETURN,
    CallSite,
    Class,
    Flow,
    Frame,
    Variables,
)

_DEEPEST_IMPORT = 10
_NAMED_TUPLE_BASES = frozenset({"typing.NamedTuple", "typing_extensions.NamedTuple"})
_CATCHING_CONTEXTS = ("suppress", "raises", "assertRaises")

_Block = Sequence[ast.stmt]


def run_block(body: _Block, frame: Frame) -> Flow:
    for position, statement in enumerate(body):
        flow = _run(statement, frame)
        if not flow & NEXT:
            return flow
        if flow != NEXT:
            # After a `return`, nothing reads the local variables.
            exact = frame.variables if flow == NEXT | RETURN else None
            with frame.machine.changes.maybe(except_for=exact):
                return flow & ~NEXT | run_block(body[position + 1 :], frame)
    return NEXT


def _run(node: ast.stmt, frame: Frame) -> Flow:
    match node:
        case ast.Expr():
            evaluate(node.value, frame, is_statement=True)
        case ast.Assert():
            evaluate(node.test, frame)
        case ast.If():
            return _run_if(node, frame)
        case ast.For() | ast.AsyncFor() | ast.While():
            return _run_loop(node, frame)
        case ast.Try() | ast.TryStar():
            return _run_try_statement(node, frame)
        case ast.With() | ast.AsyncWith():
            return _run_with(node, frame)
        case ast.Match():
            return _run_match(node, frame)
        case ast.Return():
            frame.results.append(evaluate(node.value, frame) if node.value else None)
            return RETURN
        case ast.Raise():
            return 0
        case ast.Break():
            return BREAK
        case ast.Continue():
            return CONTINUE
        case _:
            _run_binding(node, frame)
    return NEXT


def _run_binding(node: ast.stmt, frame: Frame) -> None:
    match node:
        case ast.Assign():
            value = evaluate(node.value, frame)
            for target in node.targets:
                assign(target, value if parts(value) else UNKNOWN, frame)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            bind(node.name, define_function(node, frame), frame)
        case ast.ClassDef():
            bind(node.name, _define_class(node, frame), frame)
        case ast.Import() | ast.ImportFrom():
            _run_import(node, frame)
        case ast.AnnAssign():
            _run_annotated(node, frame)
        case ast.AugAssign():
            _run_augmented(node, frame)
        case ast.Delete():
            for target in node.targets:
                assign(target, MISSING, frame)
        case ast.Global():
            frame.shared.update(dict.fromkeys(node.names, frame.module.variables))
        case ast.Nonlocal():
            for name in node.names:
                frame.shared[name] = attributes.holder_of(name, frame.parent) or {}


def _run_annotated(node: ast.AnnAssign, frame: Frame) -> None:
    if frame.owner and not frame.is_function and isinstance(node.target, ast.Name):
        frame.owner.annotations[node.target.id] = node.annotation
    if node.value:
        assign(node.target, evaluate(node.value, frame), frame)


def _run_try_statement(node: ast.Try | ast.TryStar, frame: Frame) -> Flow:
    for handler in node.handlers:
        if handler.name:
            bind(handler.name, UNKNOWN, frame)
    flow = _run_try(node.body, node.orelse, [handler.body for handler in node.handlers], frame)
    final = run_block(node.finalbody, frame)
    return final & ~NEXT | (flow if final & NEXT else 0)


def _run_match(node: ast.Match, frame: Frame) -> Flow:
    containers.assume_changed([evaluate(node.subject, frame)])
    for case in node.cases:
        for pattern in ast.walk(case.pattern):
            if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                bind(name, UNKNOWN, frame)
    return _run_one_of([*(case.body for case in node.cases), []], frame)


def _run_augmented(node: ast.AugAssign, frame: Frame) -> None:
    old, operand = evaluate(node.target, frame), evaluate(node.value, frame)
    log, results = frame.machine.changes, []

    def change(target: Value) -> None:
        results.append(target)
        if isinstance(target, list) and isinstance(node.op, ast.Add | ast.BitOr):
            containers.replace_from(target, len(target), containers.elements(operand), log)
        elif isinstance(target, dict):
            containers.update(target, operand, log)
        elif isinstance(target, list):
            containers.assume_changed([target, operand])
        else:
            results[-1] = operators.combine(node.op, target, operand)

    change_each(old, change, frame)
    assign(node.target, either(results or [UNKNOWN]), frame)


def _run_if(node: ast.If, frame: Frame) -> Flow:
    if is_type_checking(node.test):
        # Its imports say where a lazy package's names come from, but none of its calls is made.
        bindings = [each for each in node.body if not isinstance(each, ast.Expr | ast.For)]
        return _run_one_of([bindings, node.orelse], frame)
    verdict = decide(node.test, frame)
    if verdict is None:
        return _run_one_of([node.body, node.orelse], frame)
    if not verdict and frame.parent is None and b"__main__" in frame.source.text_of(node.test):
        frame.module.entry_points.append(node)
    return run_block(node.body if verdict else node.orelse, frame)


def _run_one_of(
    blocks: Sequence[_Block], frame: Frame, ends: Sequence[tuple[Flow, Variables]] = ()
) -> Flow:
    """Runs each block from the same start, and joins the variables of those that go on.

    Args:
        ends: How the alternatives that have run already ended.
    """
    variables, ends, flows = frame.variables, list(ends), 0
    start = dict(variables)
    for block in blocks:
        # Names that an earlier block bound stay, as a handler may use what `try` got to.
        variables.update(start)
        with frame.machine.changes.maybe(except_for=variables):
            ends.append((run_block(block, frame), dict(variables)))
    going_on = [end for flow, end in ends if flow & ~RETURN] or [end for _, end in ends]
    for flow, _ in ends:
        flows |= flow
    for end in going_on:
        for name in [
            name for name, value in end.items() if value is not variables.get(name, MISSING)
        ]:
            variables[name] = either(each[name] for each in going_on if name in each)
    return flows


def _run_try(body: _Block, orelse: _Block, handlers: list[_Block], frame: Frame) -> Flow:
    """A handler starts from any state that the body has passed through."""
    with frame.machine.changes.maybe():
        flow = run_block([*body, *orelse], frame)
        end = dict(frame.variables)
    return _run_one_of(handlers, frame, [(flow, end)])


def _run_with(node: ast.With | ast.AsyncWith, frame: Frame) -> Flow:
    catches = False
    for item in node.items:
        evaluate(item.context_expr, frame)
        callee = getattr(item.context_expr, "func", None)
        catches |= getattr(callee, "attr", getattr(callee, "id", "")) in _CATCHING_CONTEXTS
        if item.optional_vars:
            assign(item.optional_vars, UNKNOWN, frame)
    return _run_try(node.body, [], [[]], frame) if catches else run_block(node.body, frame)


def _run_loop(node: ast.For | ast.AsyncFor | ast.While, frame: Frame) -> Flow:
    def run_round(item: Value, is_certain: bool) -> Flow:
        if not isinstance(node, ast.While):
            assign(node.target, item, frame)
        elif decide(node.test, frame) is False:
            return NEXT
        return run_block(node.body, frame)

    items = [LOOSE, UNKNOWN] if isinstance(node, ast.While) else evaluate(node.iter, frame)
    flow = containers.for_each(items, frame, run_round)
    exits = flow & RETURN | (NEXT if flow & BREAK else 0)
    if not flow & NEXT:
        return exits
    if exits and node.orelse:
        with frame.machine.changes.maybe():
            return exits | run_block(node.orelse, frame)
    return exits | run_block(node.orelse, frame)


def _define_class(node: ast.ClassDef, frame: Frame) -> Value:
    decorators = [(each, evaluate(each, frame)) for each in node.decorator_list]
    given = CallSite(frame, node, tuple(evaluate_all(node.bases, frame)), keywords(node, frame))

    def build() -> Class:
        cls = classes.new_class(frame.prefix + node.name, given, given.args)
        is_nested = frame.owner is not None and frame.variables is frame.owner.variables
        body = dataclasses.replace(
            frame,
            variables=cls.variables,
            parent=frame.parent if is_nested else frame,
            prefix=f"{cls.qualname}.",
            owner=cls,
            shared={},
        )
        run_block(node.body, body)
        frame.machine.changes.forget(cls.variables)
        # A field under an `if` may or may not be there.
        certain = {each.annotation for each in node.body if isinstance(each, ast.AnnAssign)}
        cls.is_complete &= certain.issuperset(cls.annotations.values())
        if _NAMED_TUPLE_BASES.intersection(cls.ancestor_names) and not classes.own_ancestors(cls):
            cls.kind = "namedtuple"
            cls.fields = {name: name not in cls.variables for name in cls.annotations}
        classes.run_creation_hooks(cls, given)
        # A decorator that cannot be followed is taken to keep the class.
        for decorator_node, decorator in reversed(decorators):
            result = calls.call(decorator, CallSite(frame, decorator_node, (cls,)))
            cls = result if isinstance(result, Class) else cls
        return cls

    if not frame.is_lazy:
        return build()
    frame.module.deferred.append(lazy := Lazy(build, is_cheap=True))
    return lazy


def _run_import(node: ast.Import | ast.ImportFrom, frame: Frame) -> None:
    machine, importer = frame.machine, frame.module

    def lazily(compute: Callable[..., Value], name: str, *rest: object) -> Value:
        if importer.is_workspace and name.partition(".")[0] in sys.stdlib_module_names:
            return compute(name, *rest)
        return Lazy(partial(compute, name, *rest), is_cheap=True, package=name.partition(".")[0])

    if isinstance(node, ast.Import):
        named = [alias.name for alias in node.names]
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            bind(alias.asname or name, lazily(machine.import_module, name, importer), frame)
    else:
        origin = origin_of(node, importer.package)
        named = [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        for alias in node.names:
            if alias.name == "*":
                _import_all(origin, frame)
            else:
                value = lazily(attributes.import_from, origin, alias.name, importer, machine)
                bind(alias.asname or alias.name, value, frame)
    # Modules that matter to the observer run in their real order, since they may fill a list.
    # An indented import may be there just to avoid a cycle, as under `if TYPE_CHECKING`.
    if importer.is_workspace and node.col_offset == 0 and machine.import_depth < _DEEPEST_IMPORT:
        for name in named:
            location = machine.reader.find(name, importer.location.file)
            if location and location.file and machine.observer.runs_on_import(location.file):
                machine.import_module(name, importer)


def _import_all(origin: str, frame: Frame) -> None:
    """New names are looked up when they are used. A string that is bound may be replaced."""
    module, machine = frame.module, frame.machine
    module.stars.append(origin)
    alone = dataclasses.replace(module, stars=[origin])

    def replaced(name: str, old: Value) -> Value:
        new = attributes.star_imported(alone, name, machine)
        return either(
            [old, *(option for option in options(new) if not isinstance(option, External))]
        )

    for name, old in list(frame.variables.items()):
        if module.is_workspace and isinstance(old, str) and not name.startswith("_"):
            bind(name, Lazy(partial(replaced, name, old), is_cheap=True), frame)
