"""Follows calls, or puts them off until their result is needed."""

import ast
import dataclasses
from collections.abc import Callable
from functools import partial

from treespec_lsp.pysource.interpreter import attributes, classes, effects, intrinsics
from treespec_lsp.pysource.interpreter.containers import OneShot, Table, assume_changed, certain
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    External,
    Lazy,
    Value,
    as_it_is_now,
    either,
    lazy_parts,
    options,
    or_unknown,
)
from treespec_lsp.pysource.interpreter.values import (
    LOOSE,
    NEXT,
    CallSite,
    Class,
    Frame,
    Function,
    Instance,
    Method,
    Partial,
    Start,
    Variables,
)
from treespec_lsp.pysource.source import SourceNode

_DEEPEST_CALL = 12
_SHORT_FUNCTION = 20
_NEAR_THE_TOP = 2
_ATTRIBUTE_HOOKS = ("__new__", "__setattr__", "__getattribute__")


def call_if_useful(callee: Value, given: CallSite, *, is_statement: bool = False) -> Value:
    """Follows a call now if its effects may matter, and otherwise when its result is needed."""
    frame = given.frame
    # An imported function that is called for its effect is worth reading the import.
    is_for_effect = is_statement and not frame.is_function
    is_for_effect &= frame.start.is_import and all(lazy.is_cheap for lazy in lazy_parts(callee))
    if is_for_effect and _library_of(callee, frame) in frame.machine.observer.costly_packages:
        is_for_effect = False
    is_useful = not lazy_parts(callee) or is_for_effect or _looks_useful(given)
    if isinstance(callee, Method) or (is_useful and not frame.is_lazy):
        return call(callee, given)
    result = Lazy(partial(_call_for_result, callee, _as_they_are_now(given)), is_cheap=False)
    if frame.is_lazy and (not lazy_parts(callee) or _looks_useful(given)):
        frame.module.deferred.append(result)
    if not isinstance(callee, External):
        assume_changed(given.values)
    return result


def call(callee: Value, given: CallSite) -> Value:
    callees = options(callee) or [UNKNOWN]
    if len(callees) == 1:
        return _call_one(callees[0], given)
    results = []
    for each in callees:
        with given.frame.machine.changes.maybe():
            results.append(_call_one(each, given))
    return either(results)


def try_out(function: Function) -> None:
    """Follows a call that nothing was seen to make, with unknown arguments."""
    scope, arguments, names = function.scope, function.node.args, _all_parameters(function)
    variables = {name: or_unknown(function.defaults.get(name, UNKNOWN)) for name in names}
    variables.update((each.arg, UNKNOWN) for each in (arguments.vararg, arguments.kwarg) if each)
    if _takes_receiver(function) and names and scope.owner:
        if function.qualname.endswith("__init_subclass__"):
            return
        is_of_class = function.binding == "classmethod"
        variables[names[0]] = scope.owner if is_of_class else Instance(scope.owner)
    start = Start(scope.module, function) if scope.start.is_import else scope.start
    with scope.machine.changes.maybe():
        _run_function(function, variables, start, None)


def parameters(function: Function) -> list[str]:
    """The named parameters, less the `self` or `cls` of a method."""
    return _all_parameters(function)[_takes_receiver(function) :]


def _call_for_result(callee: Value, given: CallSite) -> Value:
    """What a library returns to a script, such as a tokenizer, gets little work or none."""
    machine, library = given.frame.machine, _library_of(callee, given.frame)
    if library is None:
        return call(callee, given)
    if library in machine.observer.costly_packages:
        return UNKNOWN
    return machine.run_nested_call(given.node, partial(call, callee, given))


def _library_of(callee: Value, frame: Frame) -> str | None:
    """The installed package from which the workspace has imported `callee`."""
    if not (frame.module.is_workspace and type(callee) is Lazy and callee.package):
        return None
    reader = frame.machine.reader
    location = reader.find(callee.package, frame.module.location.file)
    is_installed = location and location.file and not reader.is_workspace(location.file)
    return callee.package if is_installed else None


def _all_parameters(function: Function) -> list[str]:
    arguments = function.node.args
    return [each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]


def _takes_receiver(function: Function) -> bool:
    scope = function.scope
    return bool(scope.owner) and not scope.is_function and function.binding != "staticmethod"


def _as_they_are_now(given: CallSite) -> CallSite:
    keywords = {name: as_it_is_now(value) for name, value in given.keywords.items()}
    return CallSite(given.frame, given.node, tuple(map(as_it_is_now, given.args)), keywords)


def _looks_useful(given: CallSite) -> bool:
    """Whether a call of something imported is worth reading the import for."""
    node, frame = given.node, given.frame
    if not isinstance(node, ast.Call) or _is_given_a_class(given):
        return True
    # An imported class that is handed over shows only by its capital letter.
    handed = (each.id for each in node.args if isinstance(each, ast.Name))
    return frame.machine.observer.is_of_interest(SourceNode(frame.source, node.func)) or any(
        name[0].isupper() and not name.isupper() for name in handed
    )


def _is_worth_following(function: Function, given: CallSite) -> bool:
    """Whether a function is worth following for its effects alone."""
    scope, body, machine = function.scope, function.node.body, function.scope.machine
    if not isinstance(body, list):
        return True
    is_short = (body[-1].end_lineno or 0) - (body[0].end_lineno or 0) <= _SHORT_FUNCTION
    is_own = scope.module.is_workspace
    # It may hand the class on to a helper that we have not met yet, or put it in a list.
    if is_short and _is_given_a_class(given):
        return True
    if not given.frame.start.is_import:
        # Each function gets a trial of its own, to which only known arguments could add.
        is_informed = any(
            isinstance(value, str | bool | tuple | list | Lazy) for value in given.values
        )
        if is_own and not is_informed:
            return False
    elif is_own and len(machine.active_functions) < (_NEAR_THE_TOP if is_short else 1):
        return True
    return machine.observer.is_of_interest(function.code)


def _is_given_a_class(given: CallSite) -> bool:
    values = given.values
    values += [item for each in values if isinstance(each, tuple | list) for item in each]
    return any(isinstance(value, Class) for value in values)


def _call_one(callee: Value, given: CallSite) -> Value:
    machine = given.frame.machine
    if isinstance(callee, External | Method):  # These go through what they are given.
        machine.spend_steps(
            sum(len(value) for value in given.args if isinstance(value, list | dict)) // 2
        )
    if isinstance(callee, External | Function):
        result = machine.observer.intercept(callee, given)
        if result is not MISSING:
            return result
    match callee:
        case External():
            return intrinsics.call_external(callee, given)
        case Method():
            return intrinsics.call_method(callee, given)
        case Partial():
            args, keywords = callee.args + given.args, callee.keywords | given.keywords
            return call(callee.callee, dataclasses.replace(given, args=args, keywords=keywords))
        case Function():
            return _call_function(callee, given)
        case Class() if not callee.is_enum:
            return _instantiate(callee, given)
        case Instance():
            return call(attributes.attribute(callee, "__call__", machine), given)
    assume_changed(given.values)
    return UNKNOWN


def _call_function(function: Function, given: CallSite) -> Value:
    frame, machine = given.frame, given.frame.machine
    active, is_import = machine.active_functions, frame.start.is_import
    is_too_deep = len(active) >= _DEEPEST_CALL or active.count(function) >= 2
    is_followed = not is_too_deep and _is_worth_following(function, given)
    variables = _bind_arguments(function, given if is_followed else _as_they_are_now(given))
    outermost = frame.outermost_call or given.code
    run: Callable[[], Value] = partial(_run_function, function, variables, frame.start, outermost)
    if not is_import and frame.outermost_call is None and not _is_given_a_class(given):
        run = partial(machine.run_nested_call, function.node, run)
    if is_followed:
        return run()
    if is_import:
        is_unchanged = effects.skip_call(function, given.values)
    else:  # Trials are many, so they go by the arguments alone.
        assume_changed(given.values)

    def run_later() -> Value:
        if len(machine.active_functions) >= _DEEPEST_CALL:
            return UNKNOWN
        is_current = not is_import or is_unchanged()
        with machine.changes.maybe():
            return run() if is_current else or_unknown(run())

    return UNKNOWN if is_too_deep else Lazy(run_later, is_cheap=False)


def _instantiate(cls: Class, given: CallSite) -> Instance:
    machine = given.frame.machine
    has_hook = any(attributes.inherited(cls, name) is not MISSING for name in _ATTRIBUTE_HOOKS)
    instance = Instance(cls, is_exact=not has_hook)
    order = [cls, *classes.own_ancestors(cls)]
    is_record = any(each.kind != "class" for each in order)
    if (fields := classes.all_fields(cls)) is not None:
        names = [name for name, is_required in fields.items() if is_required is not None]
        positional = classes.positional_fields(cls)
        if not given.is_exact or (given.args and positional is None):
            instance.variables.update(dict.fromkeys(names, UNKNOWN))
        instance.variables.update(zip(positional or (), certain(given.args), strict=False))
        instance.variables.update(given.keywords)
    else:
        instance.is_exact &= not is_record
        if attributes.inherited(cls, "__init__") is MISSING:
            assume_changed(given.values)
        else:
            call(attributes.attribute(instance, "__init__", machine), given)
    if is_record and attributes.inherited(cls, "__post_init__") is not MISSING:
        hook = attributes.attribute(instance, "__post_init__", machine)
        call(hook, CallSite(given.frame, given.node))
    return instance


def _bind_arguments(function: Function, given: CallSite) -> Variables:
    arguments, keywords, first = function.node.args, dict(given.keywords), certain(given.args)
    positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    variables = dict(zip(positional, first, strict=False))
    is_open = len(first) < min(len(given.args), len(positional))
    for name in (*positional[len(first) :], *(each.arg for each in arguments.kwonlyargs)):
        default = function.defaults.get(name, UNKNOWN)
        if "**" in keywords or (is_open and name in positional):
            default = or_unknown(default)
        variables[name] = keywords.pop(name, default)
    if is_open:
        assume_changed(given.args[len(first) :])
    if arguments.vararg:
        variables[arguments.vararg.arg] = given.args[min(len(first), len(positional)) :]
    if arguments.kwarg:
        rest: Table = {name: value for name, value in keywords.items() if name != "**"}
        unseen: Table = {LOOSE: LOOSE, UNKNOWN: UNKNOWN} if "**" in keywords else {}
        variables[arguments.kwarg.arg] = rest | unseen
    return variables


def _run_function(
    function: Function, variables: Variables, start: Start, outermost_call: SourceNode | None
) -> Value:
    scope, machine = function.scope, function.scope.machine
    # The names of a class body are not visible from its methods.
    is_method = scope.owner is not None and scope.variables is scope.owner.variables
    frame = Frame(
        machine,
        scope.module,
        scope.source,
        start,
        variables,
        parent=scope.parent if is_method else scope,
        prefix=f"{function.qualname}.<locals>.",
        outermost_call=outermost_call,
        owner=scope.owner,
        receiver=next(iter(variables.values()), UNKNOWN),
    )
    machine.active_functions.append(function)
    try:
        if machine.run_body(function.node.body, frame) & NEXT:
            frame.results.append(None)
    finally:
        machine.active_functions.pop()
        machine.changes.forget(variables)
    result = OneShot(frame.yielded) if frame.yielded else either(frame.results or [UNKNOWN])
    # A generator that yields nothing does not give `None`.
    is_doubtful = not frame.yielded and None in frame.results and b"yield" in function.code.text
    return or_unknown(result) if function.is_wrapped or is_doubtful else result
