"""The classes of a script's values, how they are registered, and what a model returns."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import (
    Defined,
    Entries,
    Exported,
    Imported,
    InstanceValue,
    Items,
    MadeClass,
    Part,
)
from treespec_lsp.pysource.scopes import Scopes, last_name
from treespec_lsp.registrations import ClassInfo, TypeRegistration

ClassValue = Imported | Defined | MadeClass

_MOST_ANCESTORS = 16


class ExportedObject(NamedTuple):
    """An instance among the inputs or outputs of an exported program.

    Attributes:
        nodes: The expressions that lead to it in the script, outermost first.
        registrations: Those of its class, with any library.
    """

    cls: ClassInfo
    nodes: Sequence[ast.expr]
    is_output: bool
    registrations: Sequence[TypeRegistration]
    may_be_registered_unseen: bool

    @property
    def with_torch(self) -> list[TypeRegistration]:
        return [each for each in self.registrations if each.registry == "torch"]

    def has_as_child(self, field: str) -> bool:
        """Whether torch is sure to look into that field."""
        if self.cls.kind == "namedtuple":
            return True
        found = self.with_torch
        return bool(found) and all(field in (each.field_names or ()) for each in found)


def class_of(script: Script, cls: ClassValue, values: Evaluator | None = None) -> ClassInfo | None:
    """`values` are those of the file that names the class, if that is not the script."""
    values = values or script.values
    match cls:
        case Imported(name) | MadeClass(name):
            name = script.types.codebase.finder.absolute_name(name, values.path)
        case Defined(node):
            name = values.scopes.qualname(node)
            if "<locals>" in name and isinstance(node, ast.ClassDef):
                return script.types.local_class(values.path, node)
    is_sought = name and not name.startswith("torch.")
    return script.types.class_seen_from(values.path, name) if is_sought else None


def exact_class(
    script: Script, value: InstanceValue, values: Evaluator | None = None
) -> ClassInfo | None:
    """The class of an instance. An annotation settles it only if the class has no subclass."""
    cls = class_of(script, value.cls, values)
    if cls is None or not value.is_declared:
        return cls
    is_own = cls.place and script.types.codebase.finder.is_workspace(cls.place.path)
    return cls if is_own and not script.types.may_have_subclass(cls, script.source) else None


def fields_given(instance: InstanceValue, cls: ClassInfo) -> dict[str, Part]:
    """The arguments of a dataclass or a namedtuple, by the field that each is sure to become."""
    positional, keywords = instance.arguments
    has_own_code = cls.attributes & {"__init__", "__new__", "__post_init__", "__setattr__"}
    if cls.fields is None or has_own_code or cls.kind not in ("dataclass", "namedtuple"):
        return {}
    given = dict(zip(cls.positional_fields or (), positional or (), strict=False))
    for field in cls.fields:
        if keywords and field.name in keywords.parts:
            given[field.name] = keywords.parts[field.name]
    return given


def objects_in(script: Script, program: Exported) -> list[ExportedObject]:
    """Each class once, if the inputs hold it or every `return` of `forward` does."""
    found: list[ExportedObject] = []
    for part in program.inputs:
        found += _objects_under(script, script.values, part, is_output=False)
    if program.model:
        found += _returned_objects(script, program.model)
    first_of_class: dict[object, ExportedObject] = {}
    for each in found:
        first_of_class.setdefault(each.cls.identity, each)
    return list(first_of_class.values())


def _returned_objects(script: Script, model: Part) -> list[ExportedObject]:
    found = _forward(script, model.value) if isinstance(model.value, InstanceValue) else None
    if found is None:
        return []
    values, forward = found
    results = [
        list(_objects_under(script, values, result, is_output=True))
        for result in values.returned(forward)
    ]
    classes = [[each.cls for each in result] for result in results]
    return [
        each._replace(nodes=[model.node])
        for result in results[:1]
        for each in result
        if all(each.cls in returned for returned in classes)
    ]


def _objects_under(
    script: Script, values: Evaluator, top: Part, is_output: bool
) -> Iterator[ExportedObject]:
    pending, seen = [(top, [top.node])], set()
    for part, nodes in pending:
        value = part.value
        if value in seen:
            continue
        seen.add(value)
        inner: Sequence[Part] = ()
        if isinstance(value, Items):
            inner = value.parts
        elif isinstance(value, Entries):
            inner = list(value.parts.values())
        elif isinstance(value, InstanceValue) and not value.is_converted:
            cls = exact_class(script, value, values)
            if cls is None or "__new__" in cls.attributes:
                continue
            known = script.types.registrations_of(cls)
            is_unsure = "torch" in known.uncertain or _is_passed_to_unknown_code(values, value.cls)
            found = ExportedObject(cls, nodes, is_output, known.found, is_unsure)
            yield found
            fields = fields_given(value, cls)
            inner = [field for name, field in fields.items() if found.has_as_child(name)]
        pending += [(each, [*nodes, each.node]) for each in inner]


def _is_passed_to_unknown_code(values: Evaluator, cls: ClassValue) -> bool:
    """Whether the class itself goes to code that may register it in a way that we do not know."""
    scopes = values.scopes
    match cls:
        case Imported(name) | MadeClass(name) | Defined(ast.ClassDef(name) | ast.FunctionDef(name)):
            word = name.rpartition(".")[2]
    uses: list[ast.expr] = [*scopes.attributes.get(word, ()), *scopes.reads.get(word, ())]
    for statement in scopes.imports:
        for alias in statement.names:
            if alias.name == word and alias.asname:
                uses += scopes.reads.get(alias.asname, ())
    displays = ast.keyword | ast.Tuple | ast.List | ast.Set | ast.Starred
    for use in uses:
        if values.value(use) != cls:
            continue
        parent, child = next(p for p in scopes.ancestors(use) if not isinstance(p[0], displays))
        if isinstance(parent, ast.For | ast.comprehension):
            return True
        if isinstance(parent, ast.Call) and child is not parent.func:
            callee = values.dotted(parent.func)
            is_known = callee.startswith(("builtins.", "jax.", "optree.", "treespec_core."))
            if not (is_known or last_name(parent) in ("_register_namedtuple", "assertIsInstance")):
                return True
    return False


def _forward(script: Script, model: InstanceValue) -> tuple[Evaluator, ast.FunctionDef] | None:
    """The `forward` of a model's class in the workspace, and the values of its file."""
    values, cls = script.values, model.cls
    if _may_replace_forward(script.scopes) or (
        model.is_declared and not exact_class(script, model)
    ):
        return None
    for _ in range(_MOST_ANCESTORS):
        if not isinstance(cls, Defined):
            info, codebase = class_of(script, cls, values), script.types.codebase
            if not (info and info.place and codebase.finder.is_workspace(info.place.path)):
                return None
            values = Evaluator(codebase.source(info.place.path))
            named = [each for each in values.scopes.classes if each.name == info.name]
            if len(named) != 1 or _may_replace_forward(values.scopes):
                return None
            cls = Defined(named[0])
        node = cls.node
        if not isinstance(node, ast.ClassDef) or node.decorator_list:
            return None
        if values.scopes.bound_in(node, "__call__"):
            return None
        match values.scopes.bound_in(node, "forward"), list(map(values.value, node.bases)):
            case [ast.FunctionDef() as forward], _:
                return values, forward
            case [], [Imported() | Defined() as base]:
                cls = base
            case _:
                return None
    return None


def _may_replace_forward(scopes: Scopes) -> bool:
    if scopes.attributes.get("register_forward_hook"):
        return True
    if any(isinstance(use.ctx, ast.Store) for use in scopes.attributes.get("forward", ())):
        return True
    # As in `setattr(model, "forward", other)`.
    arguments = (argument for call in scopes.calls for argument in call.args)
    return any(isinstance(node, ast.Constant) and node.value == "forward" for node in arguments)
