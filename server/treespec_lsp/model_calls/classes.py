"""The classes of a script's values, how they are registered, and what a model returns."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import (
    Defined,
    Entries,
    Exported,
    Imported,
    Instance,
    Items,
    MadeClass,
    Part,
)
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.pysource.source import Source
from treespec_lsp.registrations import ClassInfo, TypeRegistration
from treespec_lsp.registrations.records import ClassKind, Field
from treespec_lsp.text.ranges import FileRange

ClassValue = Imported | Defined | MadeClass

_MOST_ANCESTORS = 16
_REPLACES_FORWARD = re.compile(rb"""register_forward_hook|\.forward *=(?!=)|["']forward["']""")


class Held(NamedTuple):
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


def class_of(script: Script, cls: ClassValue, values: Evaluator | None = None) -> ClassInfo | None:
    """`values` are those of the file that names the class, if that is not the script."""
    values = values or script.values
    match cls:
        case Imported(name) | MadeClass(name):
            name = script.absolute(name, values.path)
        case Defined(node):
            name = values.scopes.qualname(node)
            if "<locals>" in name and isinstance(node, ast.ClassDef):
                return _local_class(script, values, node, name)
    is_sought = name and not name.startswith("torch.")
    return script.types.class_seen_from(values.path, name) if is_sought else None


def exact_class(
    script: Script, value: Instance, values: Evaluator | None = None
) -> ClassInfo | None:
    """The class of an instance. An annotation settles it only if the class has no subclass."""
    cls, codebase = class_of(script, value.cls, values), script.types.codebase
    if cls is None or not value.is_declared:
        return cls
    is_own = cls.place and codebase.finder.is_workspace(cls.place.path)
    is_final = is_own and not (
        _has_subclass(script.source, cls.name) or codebase.scan(None, _has_subclass, cls.name)
    )
    return cls if is_final else None


def fields_given(script: Script, instance: Instance, cls: ClassInfo) -> dict[str, Part]:
    """The arguments of a dataclass or a namedtuple, by the field that each is sure to become."""
    positional, keywords = instance.arguments
    has_own_code = cls.attributes & {"__init__", "__new__", "__post_init__", "__setattr__"}
    if cls.fields is None or has_own_code or cls.kind not in ("dataclass", "namedtuple"):
        return {}
    # Positions differ from the fields if one, here or in a base, is keyword-only or an `InitVar`.
    is_derived = cls.kind == "dataclass" and set(cls.bases) - {"builtins.object"}
    if is_derived or re.search(rb"kw_only|KW_ONLY|InitVar", code_at(script, cls.place)):
        positional = None
    names = [field.name for field in cls.fields]
    given = dict(zip(names, positional or (), strict=False))
    return given | {it: keywords.parts[it] for it in names if keywords and it in keywords.parts}


def held_by(script: Script, program: Exported) -> list[Held]:
    """Each class once for the inputs, and once for the outputs if every `return` holds it."""
    inputs = [it for part in program.inputs for it in _held(script, script.values, part, False)]
    outputs: list[Held] = []
    model = program.model.value if program.model else None
    if program.model and isinstance(model, Instance) and (found := _forward(script, model)):
        values, forward = found
        results = [list(_held(script, values, it, True)) for it in values.returned(forward)]
        outputs = [
            held._replace(nodes=[program.model.node])
            for held in (results[0] if results else ())
            if all(any(it.cls == held.cls for it in other) for other in results)
        ]
    return list({it.cls.identity: it for it in reversed([*inputs, *outputs])}.values())[::-1]


def _held(script: Script, values: Evaluator, top: Part, is_output: bool) -> Iterator[Held]:
    pending, seen = [(top, [top.node])], set()
    for part, nodes in pending:
        if (value := part.value) in seen:
            continue
        seen.add(value)
        inner: Sequence[Part] = ()
        if isinstance(value, Items):
            inner = value.parts
        elif isinstance(value, Entries):
            inner = list(value.parts.values())
        elif isinstance(value, Instance) and not value.is_converted:
            cls = exact_class(script, value, values)
            if cls is None or "__new__" in cls.attributes:
                continue
            known = script.types.registrations_of(cls)
            is_unsure = "torch" in known.uncertain or _is_handed_on(values, value.cls)
            yield (held := Held(cls, nodes, is_output, known.found, is_unsure))
            has_all_fields = {
                it.layout == "dataclass" and b"field_names" not in code_at(script, it.call_place)
                for it in held.with_torch
            }
            if cls.kind == "namedtuple" or has_all_fields == {True}:
                inner = list(fields_given(script, value, cls).values())
        pending += [(each, [*nodes, each.node]) for each in inner]


def code_at(script: Script, place: FileRange | None) -> bytes:
    """All the code of the file that `place` is in."""
    return script.types.codebase.source(place.path).data if place else b""


def _has_subclass(source: Source, name: str) -> bool:
    pattern = rb"class +\w+[^:\n]*\([^:]{0,999}?\b%s\b" % (word := name.encode())
    return word in source.data and re.search(pattern, source.data) is not None


def _is_handed_on(values: Evaluator, cls: ClassValue) -> bool:
    """Whether the class itself goes to code that may register it in a way that we do not know."""
    scopes = values.scopes
    match cls:
        case Imported(name) | MadeClass(name) | Defined(ast.ClassDef(name) | ast.FunctionDef(name)):
            word = name.rpartition(".")[2]
    aliases = [it.asname for each in scopes.imports for it in each.names if it.name == word]
    uses: list[ast.expr] = [*scopes.attributes.get(word, ())]
    uses += [it for name in filter(None, (word, *aliases)) for it in scopes.reads.get(name, ())]
    for use in (it for it in uses if values.value(it) == cls):
        around = scopes.ancestors(use)
        passed = ast.keyword | ast.Tuple | ast.List | ast.Set | ast.Starred
        parent, child = next(it for it in around if not isinstance(it[0], passed))
        if isinstance(parent, ast.For | ast.comprehension):
            return True
        if isinstance(parent, ast.Call) and child is not parent.func:
            callee = values.dotted(parent.func)
            is_known = callee.startswith(("builtins.", "jax.", "optree.", "treespec_core."))
            if not (is_known or last_name(parent) in ("_register_namedtuple", "assertIsInstance")):
                return True
    return False


def _local_class(
    script: Script, values: Evaluator, node: ast.ClassDef, qualname: str
) -> ClassInfo | None:
    """A class in a function, if its statement alone says what it is."""
    decorators = [values.dotted(getattr(it, "func", it)) for it in node.decorator_list]
    bases = list(map(values.dotted, node.bases))
    kinds: dict[tuple[str, ...], ClassKind] = {
        (): "class",
        ("dataclasses.dataclass",): "dataclass",
        ("typing.NamedTuple",): "namedtuple",
    }
    if node.keywords or (kind := kinds.get((*decorators, *bases))) is None:
        return None
    annotated = [it for it in node.body if isinstance(it, ast.AnnAssign)]
    fields = tuple(Field(last_name(it.target), it.value is None) for it in annotated)
    codebase = script.types.codebase
    return ClassInfo(
        codebase.finder.name_of(values.path),
        qualname,
        kind,
        None if kind == "class" else fields,
        codebase.source(values.path).place(node),
        attributes=frozenset(it.name for it in node.body if isinstance(it, ast.FunctionDef)),
    )


def _forward(script: Script, model: Instance) -> tuple[Evaluator, ast.FunctionDef] | None:
    """The `forward` of a model's class in the workspace, and the values of its file."""
    values, cls = script.values, model.cls
    if _REPLACES_FORWARD.search(script.source.data) or (
        model.is_declared and not exact_class(script, model)
    ):
        return None
    for _ in range(_MOST_ANCESTORS):
        if not isinstance(cls, Defined):
            info, codebase = class_of(script, cls, values), script.types.codebase
            if not (info and info.place and codebase.finder.is_workspace(info.place.path)):
                return None
            source = codebase.source(info.place.path)
            values = Evaluator(source.tree or ast.Module([], []), info.place.path)
            named = [it for it in values.scopes.classes if it.name == info.name]
            if len(named) != 1 or _REPLACES_FORWARD.search(source.data):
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
