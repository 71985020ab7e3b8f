"""Nodes whose children are named attributes: dataclasses, and classes of `register_generic`.

The context is `{"fields": names of the children}`. A dataclass's also has `"meta"`, the values of
its other fields by name. A loaded node may split the fields otherwise than the registration does:
torch counts a field that is `None` among the meta.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from treespec_core._base.deep import equal, show
from treespec_core._base.dialects import Dialect
from treespec_core._base.layout import Doc
from treespec_core._base.wording import count
from treespec_core._codec.classes import attributes_of, set_attributes
from treespec_core._codec.decoder import decode
from treespec_core._codec.encoder import Encoder
from treespec_core._model.containers import draw_call
from treespec_core._model.keys import GetAttrKey, KeyEntry, repeated
from treespec_core._model.nodes import Attributes, Node, note_rebuilding
from treespec_core._model.registry import NodeRegistryEntry
from treespec_core._model.shortcuts import Form, Shortcut
from treespec_core._registering.custom import CustomKind
from treespec_core._stored.contexts import torch_record
from treespec_core._stored.custom_nodes import as_record
from treespec_core._stored.records import WireNode
from treespec_core._stored.torch_fields import TORCH_FIELDS_FORM

_UNSET = object()


class RecordKind(CustomKind):
    def __init__(self, cls: type, serialized_type_name: str | None, namespace: str) -> None:
        functions = (self._entry_flatten, self._entry_unflatten)
        super().__init__(
            NodeRegistryEntry(cls, *functions, serialized_type_name, namespace=namespace)
        )

    def _entry_flatten(self, value: Any) -> tuple[Any, ...]:
        node, children = self.open(value)
        return tuple(children), node.context, node.context["fields"]

    def _entry_unflatten(self, children: tuple[Any, ...], context: Any) -> Any:
        return self.close(Node(self, len(children), context), list(children))

    def children(self, value: Any) -> Iterable[Any]:
        return self.open(value)[1]

    def names(self, node: Node) -> Sequence[Any]:
        fields: Sequence[str] = node.context["fields"]
        return fields

    def settings(self, node: Node) -> Any:
        return Attributes(node.context.get("meta", {}))

    def key(self, node: Node, position: int) -> KeyEntry:
        return GetAttrKey(node.context["fields"][position])

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        settings = [(name, show(value)) for name, value in self.settings(node).items()]
        return draw_call(self.label, self.names(node), children, settings)

    def dump_context(self, node: Node, dialect: Dialect) -> Any:
        fields, meta = list(self.names(node)), self.settings(node)
        if dialect == "torch":
            return torch_record(fields, meta)
        if "meta" not in node.context:
            return {"fields": fields}
        return {"fields": fields, "meta": {name: _store(name, meta[name]) for name in meta}}

    def read_record(self, stored: WireNode) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The field names and the live meta values of a stored node."""
        for problem in stored.problems:
            raise ValueError(problem.message)
        record = as_record(stored)
        if record is None:
            form = TORCH_FIELDS_FORM if stored.dialect == "torch" else "{'fields': [...]}"
            raise ValueError(f"its context should have the form {form}")
        fields, meta = tuple(record["fields"]), record.get("meta", {})
        if len(fields) != stored.arity:
            children = count(stored.arity, "child", "children")
            raise ValueError(f"it has {count(len(fields), 'field')} but {children}")
        if (name := repeated([*fields, *meta])) is not None:
            raise ValueError(f"the field {name!r} appears twice")
        return fields, {name: decode(value, (), {}, name) for name, value in meta.items()}


def _store(name: str, value: Any) -> Any:
    stored = Encoder(is_setting=True).encode(value, name)
    if not equal(decode(stored, (), {}, name), value):
        raise TypeError(
            f"the meta field {name!r} would not come back equal: the {type(value).__name__} "
            "there does not equal a copy of itself"
        )
    return stored


class DataclassKind(RecordKind):
    """A dataclass.

    Args:
        required: The arguments of `__init__` that have no default.
        optional: Those that have one.
    """

    def __init__(
        self,
        cls: type,
        serialized_type_name: str | None,
        namespace: str,
        *,
        data: tuple[str, ...],
        meta: tuple[str, ...],
        required: Sequence[str],
        optional: Sequence[str],
    ) -> None:
        super().__init__(cls, serialized_type_name, namespace)
        self.data, self.meta, self.required = data, meta, required
        self.arguments = frozenset({*required, *optional})
        self.set_after_init = [name for name in meta if name not in self.arguments]
        self.get_data = attrgetter(*data) if len(data) > 1 else self._get_few
        self.node = None if meta else Node(self, len(data), {"fields": data, "meta": {}})
        code = getattr(vars(cls).get("__init__"), "__code__", None)
        positional = code.co_varnames[1 : code.co_argcount] if code else None
        self.is_positional = positional is not None and positional[: len(data)] == data
        self.shortcut = Shortcut(
            Form.DATACLASS,
            cls,
            self,
            shared_nodes=() if self.node is None else (self.node,),
            data=data,
            meta=meta,
            takes_positions=self.is_positional,
            takes_keywords=not self.set_after_init,
        )

    def _get_few(self, value: Any) -> list[Any]:
        return [getattr(value, name) for name in self.data]

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        if self.node is not None:
            return self.node, self.get_data(value)
        meta = {}
        for name in self.meta:
            meta[name] = getattr(value, name)
        return Node(self, len(self.data), {"fields": self.data, "meta": meta}), self.get_data(value)

    def children(self, value: Any) -> Iterable[Any]:
        return self.get_data(value)

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        if type(value) is not self.type:
            return None
        fields, meta = node.context["fields"], node.context["meta"]
        for name, setting in meta.items():
            found = getattr(value, name, _UNSET)
            # `is`, since comparing an array with None gives an array.
            if found is not None if setting is None else not equal(setting, found):
                return None
        if fields is self.data:
            return self.get_data(value)
        if any(name not in fields and name not in meta for name in self.data):
            return None
        return [getattr(value, name) for name in fields]

    def close(self, node: Node, children: list[Any]) -> Any:
        fields, meta = node.context["fields"], node.context["meta"]
        try:
            if self.is_positional and fields is self.data and not self.set_after_init:
                return self.type(*children, **meta) if meta else self.type(*children)
            arguments = dict(zip(fields, children, strict=True), **meta)
            late = {name: arguments.pop(name) for name in self.set_after_init if name in arguments}
            instance = self.type(**arguments)
        except Exception as error:
            note_rebuilding(error, self.type)
            raise
        for name, setting in late.items():
            object.__setattr__(instance, name, setting)
        return instance

    def load_node(self, stored: WireNode) -> Node:
        fields, meta = self.read_record(stored)
        for name in (*fields, *meta):
            if name not in self.arguments and name not in self.set_after_init:
                raise ValueError(f"the class has no field {name!r}")
        for name in self.required:
            if name not in fields and name not in meta:
                raise ValueError(f"the class needs the field {name!r}, which the dump lacks")
        fields = self.data if fields == self.data else fields
        return Node(self, stored.arity, {"fields": fields, "meta": meta})


class GenericKind(RecordKind):
    """Any class, by the given attributes or else by all that an instance has."""

    fields: tuple[str, ...] | None = None

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        if self.fields is None:
            state = attributes_of(value)
            fields = tuple(sorted(state))
            children = [state[name] for name in fields]
        else:
            fields, children = self.fields, [getattr(value, name) for name in self.fields]
        return Node(self, len(fields), {"fields": fields}), children

    def close(self, node: Node, children: list[Any]) -> Any:
        return self._call(self._build, "unflatten", node.context["fields"], children)

    def _build(self, fields: Sequence[str], children: list[Any]) -> Any:
        instance = self.type.__new__(self.type)
        if self.fields is None:
            set_attributes(instance, dict(zip(fields, children, strict=True)))
        else:
            # A name that the user gave may be a property with a setter.
            for name, child in zip(fields, children, strict=True):
                object.__setattr__(instance, name, child)
        if hasattr(self.type, "__post_init__"):
            instance.__post_init__()
        return instance

    def load_node(self, stored: WireNode) -> Node:
        fields, meta = self.read_record(stored)
        if meta:
            raise ValueError(f"it has no meta fields, but the dump has {next(iter(meta))!r}")
        return Node(self, stored.arity, {"fields": fields})
