"""What each runtime accepts of a call's structure. `fit` and `diff` both judge by these rules."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from treespec_core._internal import TORCH_SIZE, Node
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Origin, ProgramFacts

RuntimeName: TypeAlias = Literal["torch", "aotinductor", "executorch", "jax"]
Outline: TypeAlias = list[tuple[object, ...]]

_RUNTIMES: dict[Origin, RuntimeName] = {"aotinductor": "aotinductor", "jax-export": "jax"}
_PLAIN_TYPES = {
    TORCH_SIZE.type: tuple,
    "torch.fx.immutable_collections.immutable_list": list,
    "torch.fx.immutable_collections.immutable_dict": dict,
}


class Runtime(NamedTuple):
    """What runs a program. `torch` is `ExportedProgram.module()`.

    Attributes:
        release: The major and minor number of torch; `None` for the newest.
    """

    name: RuntimeName = "torch"
    release: tuple[int, int] | None = None

    @property
    def takes_keywords_in_any_order(self) -> bool:
        return not self._is_torch_before(2, 6)

    @property
    def takes_equal_numbers(self) -> bool:
        """Whether 3.0 may stand for a fixed 3, and a number for a tensor with no axes."""
        return self.name in ("torch", "jax") and not self._is_torch_before(2, 9)

    def takes_key_order(
        self, node: Node, stored: Sequence[Outline], given: Sequence[Outline]
    ) -> bool:
        """Whether a mapping may have its keys in another order, with its values as outlined."""
        if plain_type(node) is not dict:
            return False
        if self.name == "jax":
            return True
        # torch compares the structures of the values by position, and then finds them by key.
        return self.name == "torch" and not self._is_torch_before(2, 10) and stored == given

    def _is_torch_before(self, major: int, minor: int) -> bool:
        return self.name == "torch" and self.release is not None and self.release < (major, minor)


def runtime_of(facts: ProgramFacts, release: tuple[int, int] | None = None) -> Runtime:
    """The runtime that a program's file is made for."""
    name = "executorch" if facts.takes_flat_list else _RUNTIMES.get(facts.origin, "torch")
    return Runtime(name, release)


def plain_type(node: Node) -> object:
    """The node's type, or the built-in one that torch takes for it."""
    return _PLAIN_TYPES.get(node.kind.type, node.kind.type)


def outline(contract: Contract, root: int) -> Outline:
    """What torch compares of a subtree: all but the order of the keys of plain dicts."""
    rows: Outline = []
    for node in contract.nodes[root : contract.extents.ends[root]]:
        kind = plain_type(node)
        rows.append((kind, node.arity, set(node.context) if kind is dict else node.context))
    return rows
