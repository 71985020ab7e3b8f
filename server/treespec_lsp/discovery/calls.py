"""Defines functions and follows calls."""

import ast
import dataclasses
import re
from collections.abc import Sequence
from functools import partial

from treespec_lsp.discovery import attributes, expressions, interpreter, intrinsics, registrars
from treespec_lsp.discovery.files import Node
from treespec_lsp.discovery.values import (
    UNKNOWN,
    Call,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Lazy,
    Method,
    Partial,
    Site,
    Trigger,
    Value,
    either,
    lazy_parts,
    options,
)

_DEEPEST_CALL = 12
_SHORT_FUNCTION = 20
_NEAR_THE_TOP = 2
_BINDINGS = ("classmethod", "staticmethod", "property")


def call_if_useful(callee: Value, details: Call) -> Value:
    """Follows a call now if it may register something, and otherwise when its result is needed."""
    frame = details.frame
    if not frame.puts_off and not lazy_parts(callee):
        return call(callee, details)
    result = Lazy(lambda: call(callee, details), is_cheap=False)
    if not lazy_parts(callee) or _looks_useful(details):
        if not frame.puts_off:
            return call(callee, details)
        frame.module.put_off.append(result)
    return result


def call(callee: Value, details: Call) -> Value:
    results = [_call_one(option, details) for option in options(callee)]
    return either(results or [UNKNOWN])


def decorate(subject: Class, decorators: Sequence[tuple[Node, Value]], frame: Frame) -> Class:
    """Applies class decorators, innermost first. One that cannot be followed keeps the class."""
    for node, decorator in reversed(decorators):
        result = call(decorator, Call(frame, node, (subject,)))
        subject = result if isinstance(result, Class) else subject
    return subject


def define_function(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, frame: Frame
) -> Function:
    """Decorators are taken to keep what a function does, as caches and wrappers do."""
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    defaults = {each.arg: expressions.evaluate(value, frame) for each, value in pairs if value}
    function = Function(node, frame.prefix + getattr(node, "name", "<lambda>"), frame, defaults)
    if not isinstance(node, ast.Lambda):
        names = [each.id for each in node.decorator_list if isinstance(each, ast.Name)]
        function.binding = next((name for name in names if name in _BINDINGS), "instance")
        # An inner function that was reached through a call is that call's to run.
        if "<locals>" not in frame.prefix or (frame.trigger.call and frame.site is None):
            frame.module.entry_points.append(function)
    return function


def try_out(function: Function) -> None:
    """Follows a call that nothing was seen to make, so what it registers is conditional."""
    scope, arguments = function.scope, function.node.args
    names = [each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]
    variables = {name: either([function.defaults.get(name, UNKNOWN), UNKNOWN]) for name in names}
    variables.update((each.arg, UNKNOWN) for each in (arguments.vararg, arguments.kwarg) if each)
    if scope.owner and not scope.is_function and function.binding != "staticmethod" and names:
        if function.qualname.endswith("__init_subclass__"):
            return
        is_of_class = function.binding == "classmethod"
        variables[names.pop(0)] = scope.owner if is_of_class else Instance(scope.owner)
    given = "" if function.defaults.keys() >= set(names) else "..."
    callee = re.sub(r"\.__(post_)?init__$", "", function.dotted)
    text = scope.trigger.call or f"{callee}({given})"
    _run_function(function, variables, Trigger(scope.module, text), None)


def _looks_useful(details: Call) -> bool:
    """Whether a call of something imported is worth reading the import for."""
    node = details.node
    if not isinstance(node, ast.Call) or _is_given_a_class(details):
        return True
    # An imported class that is handed over shows only by its capital letter.
    handed = (each.id for each in node.args if isinstance(each, ast.Name))
    return details.frame.program.may_register(details.frame.source, node.func) or any(
        name[0].isupper() and not name.isupper() for name in handed
    )


def _may_register(function: Function, details: Call) -> bool:
    """Whether a function is worth following for its effects alone."""
    scope, body, program = function.scope, function.node.body, function.scope.program
    if not isinstance(body, list):
        return True
    is_short = (body[-1].end_lineno or 0) - (body[0].end_lineno or 0) <= _SHORT_FUNCTION
    is_own = scope.module.is_workspace
    # It may hand the class on to a helper that we have not met yet, or put it in a list.
    if is_short and _is_given_a_class(details):
        return True
    if details.frame.trigger.call:
        # Each function gets a trial of its own, to which only known arguments could add.
        arguments = (*details.args, *details.keywords.values())
        if not any(isinstance(each, str | bool | tuple | list | Lazy) for each in arguments):
            return not is_own and program.may_register(scope.source, function.node)
    elif is_own and len(program.active_functions) < (_NEAR_THE_TOP if is_short else 1):
        return True
    return program.may_register(scope.source, function.node)


def _is_given_a_class(details: Call) -> bool:
    arguments = [*details.args, *details.keywords.values()]
    arguments += [item for each in arguments if isinstance(each, tuple | list) for item in each]
    return any(isinstance(argument, Class) for argument in arguments)


def _call_one(callee: Value, details: Call) -> Value:
    program = details.frame.program
    match callee:
        case External() | Function() if registrar := registrars.find(callee.dotted):
            return registrars.register(registrar, callee, details)
        case External():
            return intrinsics.call_external(callee, details)
        case Method():
            return intrinsics.call_method(callee, details)
        case Partial():
            args, keywords = callee.args + details.args, callee.keywords | details.keywords
            return call(callee.callee, dataclasses.replace(details, args=args, keywords=keywords))
        case Function():
            frame, variables = details.frame, _bind_arguments(callee, details)
            site = frame.site or details.site
            run = partial(_run_function, callee, variables, frame.trigger, site)
            if frame.trigger.call and frame.site is None and not _is_given_a_class(details):
                run = partial(program.detour, callee, run)
            return run() if _may_register(callee, details) else Lazy(run, is_cheap=False)
        case Class():
            instance = Instance(callee, {**details.keywords} if callee.kind != "class" else {})
            if callee.kind != "class":
                instance.variables.update(zip(callee.fields, details.args, strict=False))
            call(attributes.attribute(instance, "__init__", program), details)
            if callee.kind == "dataclass":
                hook = attributes.attribute(instance, "__post_init__", program)
                call(hook, Call(details.frame, details.node))
            return instance
        case Instance():
            return call(attributes.attribute(callee, "__call__", program), details)
    return UNKNOWN


def _bind_arguments(function: Function, details: Call) -> dict[str, Value]:
    arguments, keywords = function.node.args, dict(details.keywords)
    positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    variables = dict(zip(positional, details.args, strict=False))
    for name in (*positional[len(details.args) :], *(each.arg for each in arguments.kwonlyargs)):
        default = function.defaults.get(name, UNKNOWN)
        if "**" in keywords:
            default = either([default, UNKNOWN])
        variables[name] = keywords.pop(name, default)
    if arguments.vararg:
        variables[arguments.vararg.arg] = details.args[len(positional) :]
    if arguments.kwarg:
        rest = {UNKNOWN if key == "**" else key: value for key, value in keywords.items()}
        variables[arguments.kwarg.arg] = rest
    return variables


def _run_function(
    function: Function, variables: dict[str, Value], trigger: Trigger, site: Site | None
) -> Value:
    scope = function.scope
    active = scope.program.active_functions
    if len(active) >= _DEEPEST_CALL or active.count(function) >= 2:
        return UNKNOWN
    # The names of a class body are not visible from its methods.
    is_method = scope.owner is not None and scope.variables is scope.owner.variables
    frame = Frame(
        scope.program,
        scope.module,
        scope.source,
        trigger,
        variables,
        parent=scope.parent if is_method else scope,
        prefix=f"{function.qualname}.<locals>.",
        site=site,
        owner=scope.owner,
        receiver=next(iter(variables.values()), UNKNOWN),
    )
    active.append(function)
    try:
        if isinstance(function.node, ast.Lambda):
            return expressions.evaluate(function.node.body, frame)
        if interpreter.run_block(function.node.body, frame) == interpreter.Flow.ONWARD:
            frame.results.append(None)
    finally:
        active.pop()
    return frame.yielded or either(frame.results or [UNKNOWN])
