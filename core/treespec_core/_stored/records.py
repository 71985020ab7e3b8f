"""What reading a file gives: nodes that remember their text, their faults and the names in them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from treespec_core._base.deep import Packed, pack, unpack
from treespec_core._base.dialects import Dialect
from treespec_core._model.nodes import Kind, Node

Steps: TypeAlias = tuple[str | int, ...]
"""The keys and indices that lead to a JSON value."""

ProblemCode: TypeAlias = Literal["syntax", "encoding", "shape", "count", "duplicate", "unhashable"]


class Problem(NamedTuple):
    """A fault in one node's context.

    Attributes:
        code: `syntax` is a text that is not JSON; `encoding` is a JSON value where its text
            belongs, or the reverse; `shape` is any other wrong value.
        at: The way to the faulty value from the top of the context, once that is decoded.
    """

    code: ProblemCode
    message: str
    at: Steps = ()
    hint: str | None = None


Role: TypeAlias = Literal["type", "namedtuple", "structseq", "factory", "enum", "class", "called"]


class Reference(NamedTuple):
    """A name that a loader has to resolve.

    Attributes:
        role: `type` is the node's type, looked up in the registry. `namedtuple` and `structseq`
            name that node's class. The rest are `module:qualname`, to be imported: a
            defaultdict's `factory`, an `enum`, a `class` of a tagged context, and a class
            that a tagged context has `called` with data from the file.
        at: As for a `Problem`; `None` stands for the node's `type`.
        member: The member of an enum, which stands beside the name under the key `member_key`.
    """

    role: Role
    name: str
    at: Steps | None
    member: str | None = None
    member_key: str = "name"


class WireNode(Node):
    """A node as a file holds it. Nodes with the same JSON are one object.

    Attributes:
        name: The node's `type`.
        stored: The node's `context`, as it stands in the file.
        value: The same, but decoded if it is JSON text, which `in_text` tells.
    """

    __slots__ = ("dialect", "in_text", "name", "problems", "references", "stored", "value")

    def __init__(self, kind: Kind, arity: int, dialect: Dialect, name: str, stored: Any) -> None:
        self.kind = kind
        self.arity = arity
        self.context = self.detail = None
        self.dialect = dialect
        self.name = name
        self.stored = self.value = stored
        self.in_text = False
        self.problems: tuple[Problem, ...] = ()
        self.references: tuple[Reference, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # Packed, since `pickle` recurses and a context may nest deeply.
        contexts = pack([self.context, self.stored, self.value])
        rest = (self.detail, self.in_text, self.problems, self.references)
        return _unpickle, (self.kind, self.arity, self.dialect, self.name, contexts, rest)


def _unpickle(
    kind: Kind, arity: int, dialect: Dialect, name: str, contexts: Packed, rest: tuple[Any, ...]
) -> WireNode:
    node = WireNode(kind, arity, dialect, name, None)
    node.context, node.stored, node.value = unpack(contexts)
    node.detail, node.in_text, node.problems, node.references = rest
    return node


class Options(NamedTuple):
    """What holds for every node of one spec.

    Attributes:
        namedtuple_fields: Field names by serialized name, which the torch dialect leaves out
            and the file around a spec may supply.
    """

    dialect: Dialect
    namespace: str = ""
    none_is_leaf: bool = True
    namedtuple_fields: Mapping[str, Sequence[str]] = {}


class Findings:
    """Collects the problems and references of one node while it is decoded."""

    __slots__ = ("has_float_tags", "problems", "references")

    def __init__(self) -> None:
        self.has_float_tags = False
        self.problems: list[Problem] = []
        self.references: list[Reference] = []

    def report(
        self, code: ProblemCode, message: str, at: Steps = (), hint: str | None = None
    ) -> None:
        self.problems.append(Problem(code, message, at, hint))
