"""Valid nodes to insert, in either dialect."""

import json
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import treespec_core as pytree
from treespec_core._internal import NAMEDTUPLE, NODE_KEYS, Dialect

if TYPE_CHECKING:
    from treespec_lsp.discovery import TypeInfo

SAMPLE_KEY = "KEY"

_LEAF: dict[str, Any] = {"type": None, "context": None, "children_spec": []}
_SAMPLES: dict[str, Any] = {
    "leaf": 0,
    "tuple": (0,),
    "list": [0],
    "dict": {SAMPLE_KEY: 0},
    "OrderedDict": OrderedDict({SAMPLE_KEY: 0}),
    "defaultdict": defaultdict(list, {SAMPLE_KEY: 0}),
    "deque": deque([0]),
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
            context = json.dumps([fields, []])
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
    return Template(info.name, info.origin, _node(name, context, len(fields)))


def example_specs() -> Iterator[Template]:
    dialects: tuple[Dialect, ...] = ("torch", "native")
    for dialect in dialects:
        text = pytree.treespec_dumps(pytree.tree_structure(_SAMPLES["dict"]), dialect=dialect)
        yield Template(f"{dialect} treespec", "a dict with one leaf", text, SAMPLE_KEY)


@cache
def _built_in_nodes(dialect: Dialect) -> list[Template]:
    """The engine writes them, so they are what a producer would write."""
    templates = []
    for label, sample in _SAMPLES.items():
        stored = json.loads(pytree.treespec_dumps(pytree.tree_structure(sample), dialect=dialect))
        root = stored[1 if dialect == "torch" else "root"]
        text = _node(root["type"], root["context"], len(root["children_spec"]))
        detail = f"a {root['type']} node" if root["type"] else "a leaf node"
        templates.append(Template(label, detail, text, SAMPLE_KEY if SAMPLE_KEY in text else None))
    return templates


def _node(name: str | None, context: Any, leaves: int) -> str:
    return json.dumps(dict(zip(NODE_KEYS, (name, context, [_LEAF] * leaves), strict=True)))
