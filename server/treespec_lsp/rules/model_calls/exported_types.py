"""The checks of `unexportable-type` and `unsavable-type`."""

import ast
from collections.abc import Iterator

from treespec_lsp.diagnostics import SourceFix
from treespec_lsp.model_calls.classes import ExportedObject, objects_in
from treespec_lsp.model_calls.expected_failures import is_expected, unguarded
from treespec_lsp.model_calls.library_calls import EXPORTS, SAVES
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Exported, InstanceValue
from treespec_lsp.pysource.program_point import ProgramPoint
from treespec_lsp.pysource.scopes import Function
from treespec_lsp.registrations import ClassInfo
from treespec_lsp.registrations.edits import AddCall, AddKeyword, naming_keyword, registering_call
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.rules.framework.named_types import related_source
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.framework.type_wording import short_path, where
from treespec_lsp.rules.model_calls.records import CLASS_IN_MAIN, UNEXPORTABLE, UNSAVABLE
from treespec_lsp.text.lines import Span

_NEUTRAL_BASES = ("builtins.object", "typing.Generic", "abc.ABC")
_SPECIAL_BASES = ("torch.", "builtins.", "numpy.", "enum.", "typing.", "typing_extensions.")
_TENSOR_PROTOCOLS = frozenset({"__torch_function__", "__obj_flatten__", "__tensor_flatten__"})


def check_exports(script: Script) -> Iterator[Finding]:
    for call in unguarded(script, script.calls_of(*EXPORTS), [RuntimeError, ValueError]):
        program = script.values.value(call)
        if not isinstance(program, Exported):
            continue
        for held in objects_in(script, program):
            span, found = script.narrowest(call, *held.nodes), held.with_torch
            if _is_unregistered(script, held):
                yield _unregistered(script, held, span)
            elif found and not held.is_output and all(each.has_keys is False for each in found):
                place = found[0].call_place
                yield Finding(
                    UNEXPORTABLE,
                    span,
                    f"the registration of {held.cls.name} has no flatten_with_keys_fn",
                    f"pass one in the call at {where(place, script.types.root)}; export needs it "
                    "for an argument",
                    related=related_source(place, "the registration"),
                )


def check_saves(script: Script) -> Iterator[Finding]:
    for call in filter(script.holds, script.calls_of(*SAVES)):
        given = script.values.arguments(call).get(0, "ep")
        if given is None or not isinstance(given.value, Exported):
            continue
        for held in objects_in(script, given.value):
            span = script.narrowest(call, given.node, *held.nodes)
            if finding := _unnamed(script, held, span):
                if not is_expected(script, call, [NotImplementedError]):
                    yield finding
            elif _is_pickled_from_main(script, call, held):
                yield _class_in_main(held.cls, span)


def _unnamed(script: Script, held: ExportedObject, span: Span) -> Finding | None:
    found, cls = held.with_torch, held.cls
    fix: AddCall | AddKeyword | None
    if found and all(each.name is None and not each.is_name_computed for each in found):
        subject, place = cls.name, found[0].call_place
        fix = naming_keyword(script.types.codebase, found[0], _name_for(cls))
        hint = f"pass `{fix.code}` in the call at {where(place, script.types.root)}"
        title = f"Add {fix.code}"
        if found[0].is_constant:
            fix, hint = None, "pass its values instead; a registered constant cannot be saved"
    elif cls.kind == "namedtuple" and _has_no_registration(script, held):
        subject, place = f"the namedtuple {cls.name}", cls.place
        fix, hint, title = _registering(script, cls)
    else:
        return None
    return Finding(
        UNSAVABLE,
        span,
        f"{subject} has no serialized name",
        hint,
        related=related_source(place, "the registration" if found else "the class"),
        source_fix=_source_fix(script, title, fix),
    )


def _is_pickled_from_main(script: Script, save: ast.Call, held: ExportedObject) -> bool:
    """Whether a file gets sample inputs that name a class of the running script."""
    cls, scopes = held.cls, script.scopes
    if held.is_output or not held.with_torch or cls.place is None or cls.place.path != script.path:
        return False
    target = script.values.arguments(save).get(1, "f")
    is_buffer = target is not None and isinstance(target.value, InstanceValue)
    if is_buffer or not scopes.words.isdisjoint(("example_inputs", "_example_inputs")):
        return False
    if "<locals>" in cls.qualname:
        return False
    function = scopes.function_around(save)
    if function is None or None in ProgramPoint(script.source, save).stack:
        return True
    is_command = isinstance(function, Function) and not function.name.startswith("test")
    return is_command and scopes.scope_of(function) is scopes.tree and _has_main_block(script)


def _has_main_block(script: Script) -> bool:
    tests = (node.test for node in script.scopes.tree.body if isinstance(node, ast.If))
    return any("'__main__'" in ast.unparse(test) for test in tests)


def _class_in_main(cls: ClassInfo, span: Span) -> Finding:
    return Finding(
        CLASS_IN_MAIN,
        span,
        f"the sample inputs hold {cls.name} as a class of this script, which no other can import",
        f"move {cls.name} and its registration to a module of their own, or set "
        "`example_inputs = None` on the program before it is saved",
        related=related_source(cls.place, "the class"),
    )


def _is_unregistered(script: Script, held: ExportedObject) -> bool:
    """A subclass of a tensor, a number or a `TypedDict` may need no registration."""
    cls = held.cls
    if cls.kind not in ("dataclass", "class") or cls.attributes & _TENSOR_PROTOCOLS:
        return False
    bases = [base for base in cls.bases if base not in _NEUTRAL_BASES]
    is_foreign = any(base.startswith(_SPECIAL_BASES) for base in bases)
    return not is_foreign and _has_no_registration(script, held)


def _has_no_registration(script: Script, held: ExportedObject) -> bool:
    if held.with_torch or held.may_be_registered_unseen:
        return False
    config = script.project.config
    is_declared = bool(config.known_types or config.snapshot) and (
        script.types.lookup(held.cls.dotted, "torch").status == "registered"
    )
    return not is_declared


def _unregistered(script: Script, held: ExportedObject, span: Span) -> Finding:
    cls = held.cls
    role = ", which `forward` returns," if held.is_output else ""
    message = f"nothing registers {cls.name}{role} with torch"
    libraries = dict.fromkeys(REGISTRIES[each.registry].library for each in held.registrations)
    if libraries:
        message += f"; it is registered only with {' and '.join(libraries)}"
    fix, hint, title = _registering(script, cls)
    related = related_source(cls.place, "the class")
    return Finding(
        UNEXPORTABLE,
        span,
        message,
        hint,
        related=related,
        source_fix=_source_fix(script, title, fix),
    )


def _registering(script: Script, cls: ClassInfo) -> tuple[AddCall | None, str, str]:
    """The call that registers a class, the help that gives it, and the title of its fix."""
    fix = registering_call(script.types.codebase, cls, _name_for(cls), "torch")
    place, title = where(cls.place, script.types.root), f"Register {cls.name} with torch"
    if fix is None or cls.kind == "class":
        call = "`torch.utils._pytree.register_pytree_node`, with a `flatten_with_keys_fn`"
        return None, f"register it with {call}, or use a tuple or a dict", title
    code = fix.code.replace(f"({cls.qualname},", f"({cls.qualname.rpartition('>.')[2]},")
    return fix, f"add `{code}` after the class at {place}", title


def _name_for(cls: ClassInfo) -> str:
    return f"{cls.module}.{cls.qualname.rpartition('>.')[2]}"


def _source_fix(script: Script, title: str, fix: AddCall | AddKeyword | None) -> SourceFix | None:
    if fix is None or fix.path is None:
        return None
    if fix.path == script.path:
        return SourceFix(title, None, fix.edits)
    return SourceFix(f"{title} in {short_path(fix.path, script.types.root)}", fix.path, fix.edits)
