"""The custom types of the corpus. Importing this module registers them with torch."""

import collections
import dataclasses
import enum
from typing import Any, NamedTuple

import torch
import torch.utils._pytree as pytree


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Level(enum.IntEnum):
    LOW = 1


class Split(str, enum.Enum):  # noqa: UP042
    TRAIN = "train"


class Outer:
    class Mode(enum.Enum):
        FAST = "fast"


class Point(NamedTuple):
    x: Any
    y: Any


pytree._register_namedtuple(Point, serialized_type_name="demo.Point")

Span = collections.namedtuple("Span", "start stop step")
pytree._register_namedtuple(Span, serialized_type_name="demo.Span")


@dataclasses.dataclass
class Batch:
    tokens: Any
    mask: Any | None = None
    extras: dict | None = None


torch.export.register_dataclass(Batch, serialized_type_name="demo.Batch")


@dataclasses.dataclass
class Prediction:
    logits: Any
    aux: Any | None = None
    loss: Any | None = None


pytree.register_dataclass(
    Prediction, serialized_type_name=f"{Prediction.__module__}.{Prediction.__qualname__}"
)


class Box:
    """Default context encoding: any JSON value, stored as JSON text."""

    def __init__(self, items, meta):
        self.items, self.meta = list(items), meta


pytree.register_pytree_node(
    Box,
    lambda b: (b.items, b.meta),
    lambda items, meta: Box(items, meta),
    serialized_type_name="demo.Box",
    flatten_with_keys_fn=lambda b: (
        [(pytree.SequenceKey(i), v) for i, v in enumerate(b.items)],
        b.meta,
    ),
)


class Scaled:
    """Own context codec: the context is stored as a JSON object, not as text."""

    def __init__(self, value, scale):
        self.value, self.scale = value, scale


pytree.register_pytree_node(
    Scaled,
    lambda s: ([s.value], s.scale),
    lambda items, scale: Scaled(items[0], scale),
    serialized_type_name="demo.Scaled",
    to_dumpable_context=lambda scale: {"scale": scale},
    from_dumpable_context=lambda d: d["scale"],
    flatten_with_keys_fn=lambda s: ([(pytree.GetAttrKey("value"), s.value)], s.scale),
)


class Tagged:
    """Own context codec giving a string that is not JSON; no key path support."""

    def __init__(self, value, tag):
        self.value, self.tag = value, tag


pytree.register_pytree_node(
    Tagged,
    lambda t: ([t.value], t.tag),
    lambda items, tag: Tagged(items[0], tag),
    serialized_type_name="demo.Tagged",
    to_dumpable_context=lambda tag: f"tag:{tag}",
    from_dumpable_context=lambda s: s.removeprefix("tag:"),
)


def make_default():
    return 0
