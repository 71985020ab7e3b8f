"""The part of a model's result that an expression stands for, and what that part offers."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from treespec_core._internal import LEAF, Node, UnresolvedTuple
from treespec_lsp.contract.model import Contract
from treespec_lsp.model_calls.models import LoadedModel
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Access, Output
from treespec_lsp.registrations import ClassInfo

Kind = Literal["leaf", "mapping", "sequence", "namedtuple", "dataclass", "model-output", "other"]

_PLAIN_KINDS: dict[object, Kind] = {
    dict: "mapping",
    OrderedDict: "mapping",
    tuple: "sequence",
    list: "sequence",
}
_BUILT_IN_ATTRIBUTES: dict[Kind, list[str]] = {
    "mapping": dir(OrderedDict),
    "sequence": dir(list),
    "namedtuple": dir(tuple),
    "model-output": [*dir(OrderedDict), "to_tuple"],
}
# These give a class no attribute beyond those above.
_PLAIN_BASES = ("builtins.", "collections.", "typing.", "transformers.")
_MAY_ADD_ATTRIBUTES = frozenset({"__getattr__", "__getattribute__", "__init__", "__post_init__"})


@dataclass
class OutputPart:
    """The node at `index` of a program's outputs."""

    script: Script
    model: LoadedModel
    contract: Contract
    index: int = 0

    @property
    def node(self) -> Node:
        return self.contract.nodes[self.index]

    @cached_property
    def cls(self) -> ClassInfo | None:
        if not self.node.kind.is_custom:
            return None
        info = self.script.types.lookup(str(self.node.kind.type), "torch")
        return None if info.rivals or info.registration is None else info.cls

    @cached_property
    def kind(self) -> Kind:
        if self.node is LEAF:
            return "leaf"
        if isinstance(self.node.kind, UnresolvedTuple):
            return "namedtuple"
        if self.cls and self.cls.kind in ("dataclass", "model-output"):
            is_read = self.node.kind.names(self.node) is not None
            return self.cls.kind if is_read else "other"
        return _PLAIN_KINDS.get(self.node.kind.type, "other")

    @property
    def names(self) -> Sequence[object]:
        """The key or field of each child. A namedtuple's are those that its class has today."""
        if self.kind == "namedtuple" and self.cls and self.cls.fields is not None:
            return [field.name for field in self.cls.fields][: self.node.arity]
        return self.node.kind.names(self.node) or ()

    @property
    def has_keys(self) -> bool:
        return self.kind in ("mapping", "model-output")

    @property
    def has_positions(self) -> bool:
        return self.kind in ("sequence", "namedtuple", "model-output")

    @property
    def has_fields(self) -> bool:
        """Also for a class that cannot be found, whose stored node names its children."""
        return self.node.kind.is_custom

    def child(self, step: Access) -> "OutputPart | None":
        by_name = self.has_fields if step.kind == "attribute" else self.has_keys
        by_position = self.has_positions and not (step.kind == "position" and self.has_keys)
        if step.kind != "position" and by_name and step.key in self.names:
            position = self.names.index(step.key)
        elif by_position and isinstance(step.key, int) and self._has_position(step.key):
            position = step.key % self.node.arity
        else:
            return None
        index = self.contract.child_index(self.index, position)
        return OutputPart(self.script, self.model, self.contract, index)

    def lacks(self, step: Access) -> bool:
        """Whether taking that step is sure to raise."""
        if self.kind == "other" or self.child(step):
            return False
        if step.kind == "attribute":
            attributes = self._attributes()
            is_private = str(step.key).startswith("_")
            return attributes is not None and not is_private and step.key not in attributes
        if self.kind == "leaf":
            return isinstance(step.key, str)
        if self.cls is None:
            return True
        return self._is_class_plain() and "__getitem__" not in self.cls.attributes

    def _has_position(self, position: int) -> bool:
        return -self.node.arity <= position < self.node.arity

    def _attributes(self) -> set[str] | None:
        """All that it has, if that is known. Those of a tensor are not."""
        built_in = set(_BUILT_IN_ATTRIBUTES.get(self.kind, ()))
        if self.kind in ("mapping", "sequence"):
            return built_in
        cls = self.cls
        if cls is None or cls.fields is None or not self._is_class_plain():
            return None
        if not _MAY_ADD_ATTRIBUTES.isdisjoint(cls.attributes):
            return None
        return {*built_in, *cls.attributes, *cls.derived_fields, *(f.name for f in cls.fields)}

    def _is_class_plain(self) -> bool:
        return self.cls is not None and all(b.startswith(_PLAIN_BASES) for b in self.cls.bases)


def output_part(script: Script, output: Output, *, as_returned: bool = False) -> OutputPart | None:
    """`None` if the part is unknown, or if the code may have changed it or allows for others.

    Args:
        as_returned: Give the part as the model returns it, whatever the code does with it.
    """
    model = script.models.model_of(output.model)
    program = model.program(output.model) if model else None
    if model is None or program is None or program.outputs is None:
        return None
    part: OutputPart | None = OutputPart(script, model, program.outputs)
    is_handed_over = False
    for depth in range(len(output.steps) + 1):
        if depth:
            part = part.child(output.steps[depth - 1]) if part else None
        if part is None or as_returned:
            continue
        keys = output.keys[:depth]
        is_handed_over |= keys in output.handed_over
        is_fixed = part.kind in ("leaf", "namedtuple") or part.node.kind.type is tuple
        if keys in output.unknown or (is_handed_over and not is_fixed):
            return None
    return part
