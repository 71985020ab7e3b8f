"""Valid nodes to insert, in either dialect."""

import json
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import treespec_core as pytree
from treespec_core._internal import NAMEDTUPLE, NODE_KEYS, Dialect, TorchFields
from treespec_lsp.rules.framework.type_wording import description

if TYPE_CHECKING:
    from treespec_lsp.registrations import TypeInfo

SAMPLE_KEY = "KEY"

_LEAF: dict[str, Any] = {"type": None, "context": None, "children_spec": []}


def _samples(arity: int) -> dict[str, Any]:
    """A value of each built-in type, with this many leaves."""
    keys = [SAMPLE_KEY] if arity == 1 else [f"{SAMPLE_KEY}_{number}" for number in range(arity)]
    leaves, items = [0] * arity, dict.fromkeys(keys, 0)
    return {
        "leaf": 0,
        "tuple": tuple(leaves),
        "list": leaves,
        "dict": items,
        "OrderedDict": OrderedDict(items),
        "defaultdict": defaultdict(list, items),
        "deque": deque(leaves),
    }


class Template(NamedTuple):
    """`text` is plain JSON. `placeholder` is a word in it that the user will want to replace."""

    label: str
    detail: str
    text: str
    placeholder: str | None = None


def built_in_nodes(dialect: Dialect, none_is_leaf: bool) -> Iterator[Template]:
    yield from _built_in_nodes(dialect)
    if dialect == "native" and not none_is_leaf:
        yield Template("None", "a node without leaves", _node("builtins.NoneType", None, 0))


def custom_node(info: "TypeInfo", dialect: Dialect) -> Template | None:
    """A leaf for each field; `None` where only the class knows what its context is."""
    if info.registration is None or info.cls is None or info.cls.fields is None:
        return None
    name, fields = info.name, [field.name for field in info.cls.fields]
    context: Any
    match info.registration.layout, dialect:
        case "dataclass", "torch":
            context = TorchFields(fields).text()
        case "model-output", "torch":
            context = json.dumps(fields)
        case "namedtuple", "torch":
            name, context = NAMEDTUPLE, info.name
        case "dataclass", "native":
            context = {"fields": fields, "meta": {}}
        case "namedtuple", "native":
            name, context = NAMEDTUPLE, {"fields": fields, "name": info.name}
        case _:
            return None
    return Template(info.name, description(info), _node(name, context, len(fields)))


def example_specs() -> Iterator[Template]:
    dialects: tuple[Dialect, ...] = ("torch", "native")
    for dialect in dialects:
        text = pytree.treespec_dumps(pytree.tree_structure({SAMPLE_KEY: 0}), dialect=dialect)
        yield Template(f"{dialect} treespec", "a dict with one leaf", text, SAMPLE_KEY)


@cache
def _built_in_nodes(dialect: Dialect) -> list[Template]:
    templates = []
    for label, root in stored_samples(dialect, 1).items():
        text = _node(root["type"], root["context"], len(root["children_spec"]))
        detail = f"a {root['type']} node" if root["type"] else "a leaf node"
        templates.append(Template(label, detail, text, SAMPLE_KEY if SAMPLE_KEY in text else None))
    return templates


def stored_samples(dialect: Dialect, arity: int) -> dict[str, dict[str, Any]]:
    """The JSON of a node of each built-in type. The engine writes it, as a producer would."""
    root = 1 if dialect == "torch" else "root"
    return {
        label: json.loads(pytree.treespec_dumps(pytree.tree_structure(it), dialect=dialect))[root]
        for label, it in _samples(arity).items()
    }


def _node(name: str | None, context: Any, leaves: int) -> str:
    return json.dumps(dict(zip(NODE_KEYS, (name, context, [_LEAF] * leaves), strict=True)))
