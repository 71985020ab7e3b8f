"""What each runtime accepts of a call's structure. `fit` and `diff` both judge by these rules."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from treespec_core._internal import TORCH_SIZE, Node, UnresolvedTuple
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Origin, ProgramFacts

RuntimeName: TypeAlias = Literal["torch", "aotinductor", "executorch", "jax"]
Outline: TypeAlias = list[tuple[object, ...]]

_RUNTIMES: dict[Origin, RuntimeName] = {"aotinductor": "aotinductor", "jax-export": "jax"}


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
        return self.name == "torch" and not self._is_torch_before(2, 9)

    def takes_type(self, contract: Contract, index: int, given: Node) -> bool:
        """Whether a container of the `given` type may stand for the contract's node."""
        node = contract.nodes[index]
        if node.kind.type == given.kind.type:
            return True
        return _plain_type(node) == _plain_type(given) and _is_in_plain_containers(contract, index)

    def takes_key_order(self, contract: Contract, index: int, given: Sequence[Outline]) -> bool:
        """Whether a mapping may have its keys in another order, with its values as outlined."""
        if contract.nodes[index].kind.type is not dict:
            return False
        if self.name != "torch":
            return self.name == "jax"
        if self._is_torch_before(2, 10) or not _is_in_plain_containers(contract, index):
            return False
        # torch compares the structures of the values by position, and then finds them by key.
        return given == [outline(contract, child) for child in contract.extents.children(index)]

    def _is_torch_before(self, major: int, minor: int) -> bool:
        return self.name == "torch" and self.release is not None and self.release < (major, minor)


def runtime_of(facts: ProgramFacts, release: tuple[int, int] | None = None) -> Runtime:
    """The runtime that a program's file is made for."""
    name = "executorch" if facts.takes_flat_list else _RUNTIMES.get(facts.made_for, "torch")
    return Runtime(name, release)


def outline(contract: Contract, root: int) -> Outline:
    """What torch compares of a subtree: all but the order of the keys of plain dicts."""
    rows: Outline = []
    for node in contract.nodes[root : contract.extents.ends[root]]:
        kind = _plain_type(node)
        rows.append((kind, node.arity, set(node.context) if kind is dict else node.context))
    return rows


def _plain_type(node: Node) -> object:
    return tuple if node.kind is TORCH_SIZE else node.kind.type


def _is_in_plain_containers(contract: Contract, index: int) -> bool:
    """Inside any other container, such as a dataclass, torch demands the very same structure."""
    kinds = (contract.nodes[above].kind for above in contract.extents.lineage(index)[:-1])
    return all(
        kind.type in (dict, list, tuple) or isinstance(kind, UnresolvedTuple) for kind in kinds
    )
