"""Builds classes as Python would, and works out their fields."""

import ast
import re
import sys
from collections.abc import Callable, Sequence

from treespec_lsp.pysource.interpreter import attributes
from treespec_lsp.pysource.interpreter.containers import elements, possible
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    External,
    UnknownValue,
    Value,
    only,
    options,
)
from treespec_lsp.pysource.interpreter.values import (
    LOOSE,
    CallSite,
    Class,
    FieldSpecifier,
    Function,
    Partial,
    Super,
)
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.words import code_of

_ANNOTATION_HEAD = re.compile(r"""['"]?(?:\w+\.)*(\w*)""")
_MARKERS = ("ClassVar", "InitVar", "KW_ONLY")

_Ancestor = Class | External | UnknownValue


def new_class(qualname: str, call: CallSite, bases: Sequence[Value] = ()) -> Class:
    module = call.frame.module
    cls = Class(module, qualname, call.code)
    orders: list[list[_Ancestor]] = []
    for base in possible(bases):
        # Of `try: from x import Base` and `except ImportError: Base = object`, the first counts.
        known = [each for each in options(base) if isinstance(each, Class | External)]
        orders.append([known[0], *getattr(known[0], "ancestors", ())] if known else [UNKNOWN])
        read = [each for each in known if isinstance(each, Class)]
        cls.is_complete &= sum(bool(each.fields) for each in read) < 2
        if len({each.dotted for each in read}) > 1:
            orders[-1].insert(0, UNKNOWN)
    cls.ancestors = _linearize([*orders, [order[0] for order in orders]])
    module.classes.append(cls)
    return cls


def _linearize(orders: list[list[_Ancestor]]) -> list[_Ancestor]:
    """Python's method resolution order, which is known as C3."""
    found: list[_Ancestor] = []
    while orders := [order for order in orders if order]:
        free = (order[0] for order in orders if not any(order[0] in other[1:] for other in orders))
        found.append(head := next(free, orders[0][0]))
        orders = [[each for each in order if each != head] for order in orders]
    return found


def run_creation_hooks(cls: Class, call: CallSite) -> None:
    """Runs what creating a class sets off: its metaclass and `__init_subclass__`."""
    frame, keywords = call.frame, dict(call.keywords)
    machine = frame.machine
    inherited = (each.metaclass for each in own_ancestors(cls) if each.metaclass)
    cls.metaclass = only(keywords.pop("metaclass", None)) or next(inherited, None)
    if attributes.inherited(cls, "__init_subclass__", after=cls) is not MISSING:
        hook = attributes.attribute(Super(cls, cls), "__init_subclass__", machine)
        machine.call(hook, CallSite(frame, call.node, (), keywords))
    if isinstance(cls.metaclass, Class):
        machine.classes_in_progress.append(cls)
        try:
            for name, first in (("__new__", cls.metaclass), ("__init__", cls)):
                args = (first, cls.name, call.args, dict(cls.variables))
                if (method := attributes.inherited(cls.metaclass, name)) is not MISSING:
                    machine.call(method, CallSite(frame, call.node, args, keywords))
        finally:
            machine.classes_in_progress.pop()
    machine.observer.class_created(cls, call)


def call_type(call: CallSite) -> Value:
    """`type(name, bases, namespace)`."""
    bases = tuple(elements(call.get(1)))
    if (cls := _named_class(call, call.get(0), bases)) is None:
        return UNKNOWN
    namespace = only(call.get(2))
    if isinstance(namespace, dict) and LOOSE not in namespace:
        cls.variables.update(namespace)
    else:
        cls.ancestors.insert(0, UNKNOWN)
    run_creation_hooks(cls, CallSite(call.frame, call.node, bases, call.keywords))
    return cls


def call_dataclass(callee: Value, call: CallSite) -> Value:
    """`dataclass` in either form: on a class, or with options, giving a decorator."""
    subject = call.get(0)
    if subject is None:
        return Partial(callee, (), call.keywords)
    for cls in options(subject):
        if isinstance(cls, Class):
            _add_dataclass_fields(cls, call)
            cls.is_complete &= only(call.get(None, "init", default=True)) is True
    return subject


def call_field(call: CallSite) -> Value:
    has_default = not call.keywords.keys().isdisjoint({"default", "default_factory", "**"})
    is_argument = only(call.get(None, "init", default=True))
    if not isinstance(is_argument, bool):
        return UNKNOWN
    return FieldSpecifier(has_default, is_argument, only(call.get(None, "kw_only", "**")))


def call_make_dataclass(call: CallSite) -> Value:
    bases = elements(call.get(None, "bases", default=()))
    if (cls := _named_class(call, call.get(0, "cls_name"), bases)) is None:
        return UNKNOWN
    for item in map(only, elements(call.get(1, "fields"))):
        given = list(item) if isinstance(item, tuple | list) and item else [item]
        if isinstance(name := only(given[0]), str):
            cls.annotations[name] = ast.Constant(None)
            cls.variables.update((name, default) for default in given[2:])
        else:
            cls.is_complete = False
    run_creation_hooks(cls, CallSite(call.frame, call.node))
    _add_dataclass_fields(cls, call)
    return cls


def call_namedtuple(call: CallSite) -> Value:
    if (cls := _named_class(call, call.get(0, "typename"), [External("builtins.tuple")])) is None:
        return UNKNOWN
    names = listed_names(call.get(1, "field_names", "fields", default=UNKNOWN))
    defaults = only(call.get(None, "defaults"))
    optional = [] if defaults is None else elements(defaults)
    is_renamed = only(call.get(None, "rename", default=False)) is not False
    cls.kind = "namedtuple"
    cls.is_complete = names is not None and not is_renamed and LOOSE not in optional
    for index, name in enumerate(names or ()):
        cls.fields[name] = index < len(names or ()) - len(optional)
    return cls


def call_enum(call: CallSite) -> Value:
    if (cls := _named_class(call, call.get(0, "value"), [External("enum.Enum")])) is None:
        return UNKNOWN
    names = listed_names(call.get(1, "names", default=UNKNOWN))
    cls.is_complete = names is not None
    cls.variables.update(dict.fromkeys(names or (), UNKNOWN))
    return cls


def own_ancestors(cls: Class) -> list[Class]:
    return [each for each in cls.ancestors if isinstance(each, Class)]


def has_known_ancestors(cls: Class, has_no_fields: Callable[[str], bool]) -> bool:
    """Whether each base was read, is of the standard library, or is known to bring no fields."""
    return not any(
        isinstance(each, UnknownValue)
        or (
            isinstance(each, External)
            and each.dotted.partition(".")[0] not in sys.stdlib_module_names
            and not has_no_fields(each.dotted)
        )
        for each in cls.ancestors
    )


def all_fields(cls: Class) -> dict[str, bool | None] | None:
    """The fields with those of the bases that were read, or `None` if they are not certain."""
    order = [cls, *own_ancestors(cls)]
    # A constructor that is written by hand takes whatever it likes.
    for owner in order:
        if not owner.is_complete or {"__init__", "__new__"} & owner.variables.keys():
            return None
        if owner.kind != "class":
            break
    else:
        return None
    fields: dict[str, bool | None] = {}
    for owner in reversed(order):
        # A decorator that we could not follow may have made fields of these annotations.
        is_decorated = bool(getattr(owner.code.node, "decorator_list", ()))
        if owner.kind == "class" and owner.annotations and is_decorated:
            return None
        fields.update(owner.fields)
    return fields


def positional_fields(cls: Class) -> list[str] | None:
    """The fields that positional arguments become, or `None` if they are not certain."""
    fields = all_fields(cls)
    if fields is None:
        return None
    keyword_only: set[str] = set()
    for owner in reversed([cls, *own_ancestors(cls)]):
        if owner.keyword_only is None:
            return None
        keyword_only = (keyword_only - owner.fields.keys()) | owner.keyword_only
    arguments = (name for name, is_required in fields.items() if is_required is not None)
    return [name for name in arguments if name not in keyword_only]


def enum_members(cls: Class) -> tuple[str, ...] | None:
    """The member names, or `None` when the class body makes some in a way that we cannot see."""
    text = code_of(cls.code.text) if isinstance(cls.code.node, ast.ClassDef) else b""
    if not cls.is_complete or b"vars()" in text or b"locals()" in text:
        return None
    return tuple(
        name
        for name, value in cls.variables.items()
        if not (name.startswith("_") and name.endswith("_") and len(name) > 2)
        and not (isinstance(value, Function) and not _is_made_a_member(value))
    )


def _is_made_a_member(function: Function) -> bool:
    decorators = getattr(function.node, "decorator_list", ())
    return any(ast.unparse(each).endswith("member") for each in decorators)


def _add_dataclass_fields(cls: Class, call: CallSite) -> None:
    cls.kind = "dataclass"
    markers = cls.code.source.derived(_markers)
    by_default = only(call.get(None, "kw_only", "**", default=False))
    is_keyword_only: dict[str, Value] = {}
    for name, annotation in cls.annotations.items():
        marker = markers.get(_ANNOTATION_HEAD.findall(ast.unparse(annotation))[0])
        if marker == "KW_ONLY":
            by_default = True
        if marker in ("ClassVar", "KW_ONLY"):
            continue
        default = attributes.inherited(cls, name)
        if name.startswith("__") and not name.endswith("__"):
            name = f"_{cls.name.lstrip('_')}{name}"
        specifier = MISSING if default is MISSING else only(default)
        # An `InitVar` takes a position without becoming a field.
        is_keyword_only[name] = UNKNOWN if marker == "InitVar" else by_default
        if isinstance(specifier, FieldSpecifier):
            cls.fields[name] = not specifier.has_default if specifier.is_argument else None
            if specifier.is_keyword_only is not None and name in cls.variables:
                is_keyword_only[name] = specifier.is_keyword_only
        else:
            cls.fields[name] = default is MISSING
    if all(isinstance(value, bool) for value in is_keyword_only.values()):
        cls.keyword_only = {name for name, value in is_keyword_only.items() if value}
    else:
        cls.keyword_only = None


def _markers(file: PythonFile) -> dict[str, str]:
    """The annotations that make no ordinary field, by each name that the file has for them."""
    found = {marker: marker for marker in _MARKERS}
    if any(f"{marker} as ".encode() in file.data for marker in _MARKERS):
        for statement in file.scopes.imports:
            for alias in statement.names:
                if alias.asname and alias.name in _MARKERS:
                    found[alias.asname] = alias.name
    return found


def _named_class(call: CallSite, name: Value, bases: Sequence[Value]) -> Class | None:
    if not isinstance(name := only(name), str):
        return None
    cls = new_class(name, call, bases)
    if (module := only(call.get(None, "module"))) is not None:
        cls.variables["__module__"] = module
    return cls


def listed_names(value: Value) -> list[str] | None:
    """Names given as one string, as strings, or as pairs that start with the name."""
    if isinstance(text := only(value), str):
        return text.replace(",", " ").split()
    items = [only(item) for item in elements(text)]
    firsts = [only(item[0]) if isinstance(item, tuple | list) and item else item for item in items]
    names = [name for name in firsts if isinstance(name, str)]
    return names if len(names) == len(firsts) else None
