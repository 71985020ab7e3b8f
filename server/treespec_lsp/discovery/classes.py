"""Builds classes as Python would, and works out their kinds and fields."""

import ast
import dataclasses
import re
import sys
from collections.abc import Sequence

from treespec_lsp.discovery import attributes, calls, expressions, interpreter, library_facts
from treespec_lsp.discovery.records import ClassInfo, ClassKind, Field
from treespec_lsp.discovery.values import (
    MISSING,
    UNKNOWN,
    Call,
    Class,
    External,
    FieldSpecifier,
    Frame,
    Function,
    Lazy,
    Super,
    Unknown,
    Value,
    only,
    options,
)

ENUM_BASES = frozenset(f"enum.{name}" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"))
NAMED_TUPLE_BASES = frozenset({"typing.NamedTuple", "typing_extensions.NamedTuple"})
_FIELDLESS = sys.stdlib_module_names | {"torch.nn.Module", "typing_extensions"}
_ANNOTATION_HEAD = re.compile(r"""['"]?(?:\w+\.)*(\w*)""")
_MARKER_ALIAS = re.compile(rb" as (?:(?<=ClassVar as )|(?<=KW_ONLY as ))(\w+)")


def define_class(node: ast.ClassDef, frame: Frame) -> Value:
    decorators = [(each, expressions.evaluate(each, frame)) for each in node.decorator_list]
    bases = tuple(expressions.evaluate_all(node.bases, frame))
    details = Call(frame, node, bases, expressions.keywords(node, frame))

    def build() -> Class:
        cls = new_class(frame.prefix + node.name, details, bases)
        body = dataclasses.replace(
            frame, variables=cls.variables, parent=frame, prefix=f"{cls.qualname}.", owner=cls
        )
        interpreter.run_block(node.body, body)
        # A field under an `if` may or may not be there.
        certain = {each.annotation for each in node.body if isinstance(each, ast.AnnAssign)}
        cls.is_complete &= certain.issuperset(cls.annotations.values())
        if has_ancestor(cls, NAMED_TUPLE_BASES) and not _own_ancestors(cls):
            cls.kind = "namedtuple"
            cls.fields = {name: Field(name, name not in cls.variables) for name in cls.annotations}
        announce(cls, details)
        return calls.decorate(cls, decorators, frame)

    if not frame.puts_off:
        return build()
    frame.module.put_off.append(lazy := Lazy(build, is_cheap=True))
    return lazy


def new_class(qualname: str, details: Call, bases: Sequence[Value] = ()) -> Class:
    module = details.frame.module
    cls = Class(module, qualname, details.site)
    order: list[Class | External | Unknown] = []
    for base in bases:
        # Of `try: from x import Base` and `except ImportError: Base = object`, the first counts.
        known = [each for each in options(base) if isinstance(each, Class | External)]
        order += [known[0], *getattr(known[0], "ancestors", ())] if known else [UNKNOWN]
        cls.is_complete &= sum(type(each) is Class and bool(each.fields) for each in known) < 2
    # Keeping each class's last mention gives Python's resolution order in all usual cases.
    cls.ancestors = list(dict.fromkeys(reversed(order)))[::-1]
    module.classes.append(cls)
    return cls


def announce(cls: Class, details: Call) -> None:
    """Runs what creating a class sets off: its metaclass and `__init_subclass__`."""
    frame, keywords = details.frame, dict(details.keywords)
    program = frame.program
    inherited = (each.metaclass for each in _own_ancestors(cls) if each.metaclass)
    cls.metaclass = only(keywords.pop("metaclass", None)) or next(inherited, None)
    hook = attributes.attribute(Super(cls, cls), "__init_subclass__", program)
    calls.call(hook, Call(frame, details.node, (), keywords))
    if isinstance(cls.metaclass, Class):
        program.classes_in_progress.append(cls)
        try:
            for name, first in (("__new__", cls.metaclass), ("__init__", cls)):
                args = (first, cls.name, details.args, dict(cls.variables))
                method = attributes.inherited(cls.metaclass, name)
                calls.call(method, Call(frame, details.node, args, keywords))
        finally:
            program.classes_in_progress.pop()
    library_facts.register_unread_output(cls, details)


def make_dataclass(cls: Class, *, writes_init: bool = True) -> None:
    cls.kind = "dataclass"
    cls.is_complete &= writes_init
    aliases = _MARKER_ALIAS.findall(cls.site.source.data)
    markers = {b"ClassVar", b"KW_ONLY", *aliases}
    for name, annotation in cls.annotations.items():
        if _ANNOTATION_HEAD.findall(ast.unparse(annotation))[0].encode() in markers:
            continue
        default = attributes.inherited(cls, name)
        if name.startswith("__") and not name.endswith("__"):
            name = f"_{cls.name.lstrip('_')}{name}"
        specifier = MISSING if default is MISSING else only(default)
        if isinstance(specifier, FieldSpecifier):
            is_required = not specifier.has_default
            cls.fields[name] = Field(name, is_required) if specifier.is_argument else None
        else:
            cls.fields[name] = Field(name, default is MISSING)


def describe(cls: Class) -> ClassInfo:
    kind = kind_of(cls)
    fields = _fields(cls) if kind in ("dataclass", "namedtuple", "model-output") else None
    arguments = None if fields is None else tuple(filter(None, fields.values()))
    derived = tuple(name for name, field in (fields or {}).items() if field is None)
    return ClassInfo(cls.module_name, cls.qualname, kind, arguments, cls.site.place, derived)


def kind_of(cls: Class) -> ClassKind:
    if library_facts.is_model_output(cls):
        return "model-output"
    if has_ancestor(cls, ENUM_BASES):
        return "enum"
    kinds = (each.kind for each in (cls, *_own_ancestors(cls)) if each.kind != "class")
    return next(kinds, "class" if _has_only_known_ancestors(cls) else "unknown")


def enum_members(cls: Class) -> tuple[str, ...] | None:
    """The member names, or `None` when the class body makes some in a way that we cannot see."""
    text = (
        cls.site.source.text_of(cls.site.node) if isinstance(cls.site.node, ast.ClassDef) else b""
    )
    if not cls.is_complete or b"vars()" in text or b"locals()" in text:
        return None
    return tuple(
        name
        for name, value in cls.variables.items()
        if not (name.startswith("_") and name.endswith("_") and len(name) > 2)
        and not (isinstance(value, Function) and not _is_decorated(value))
    )


def has_ancestor(cls: Class, dotted_names: frozenset[str]) -> bool:
    return any(not isinstance(it, Unknown) and it.dotted in dotted_names for it in cls.ancestors)


def _has_only_known_ancestors(cls: Class) -> bool:
    """Whether every base was read, or is one that is known to bring no fields."""
    return all(
        isinstance(each, Class)
        or (
            isinstance(each, External)
            and (
                not _FIELDLESS.isdisjoint({each.dotted, each.dotted.partition(".")[0]})
                or library_facts.is_output_root(each)
            )
        )
        for each in cls.ancestors
    )


def _is_decorated(function: Function) -> bool:
    """`@enum.member` turns a function into a member."""
    decorators = getattr(function.node, "decorator_list", ())
    return any(ast.unparse(each).endswith("member") for each in decorators)


def _own_ancestors(cls: Class) -> list[Class]:
    return [each for each in cls.ancestors if isinstance(each, Class)]


def _fields(cls: Class) -> dict[str, Field | None] | None:
    order = [cls, *_own_ancestors(cls)]
    # A constructor that is written by hand takes whatever it likes.
    for owner in order:
        if not owner.is_complete or {"__init__", "__new__"} & owner.variables.keys():
            return None
        if owner.kind != "class":
            break
    else:
        return None
    if not _has_only_known_ancestors(cls):
        return None
    fields: dict[str, Field | None] = {}
    for owner in reversed(order):
        # A decorator that we could not follow may have made fields of these annotations.
        is_decorated = bool(getattr(owner.site.node, "decorator_list", ()))
        if owner.kind == "class" and owner.annotations and is_decorated:
            return None
        fields.update(owner.fields)
    return fields
