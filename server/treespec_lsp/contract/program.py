"""A program: what it takes, what it gives, and what holds for the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from treespec_lsp.contract.model import Contract, Role

SIGNATURE_KEYS: dict[Role, str] = {"input": "in_spec", "output": "out_spec"}

Origin = Literal[
    "torch-export",
    "aotinductor",
    "executorch",
    "iree-turbine",
    "torch-xla",
    "jax-export",
    "orbax",
    "litdata",
    "stored-signature",
    "log",
    "lone-spec",
]


class Omission(Enum):
    """What a kind of file leaves out. Each value is its spelling in a stored signature."""

    LEAF_TYPES = "the dtypes and sizes of the leaves"
    CLASSES = "classes and static fields (a dataclass shows as a dict and a tuple as a list)"
    KEY_TYPES = "the types of keys"


class ProgramFacts(NamedTuple):
    """What holds for a whole program.

    Attributes:
        origin: The kind of file that it was read from, and so the runtime that loads it.
        takes_flat_list: Whether the runtime has no keywords, and goes by position alone.
        is_submodule: Whether this is a call inside another program, which its callers do not see.
        omissions: What the file leaves out, beyond what its leaves show. A stored signature may
            name one that this release does not know, which stays text.
        model_origin: For a stored signature, the origin of its model, if that is stored.
    """

    origin: Origin = "lone-spec"
    takes_flat_list: bool = False
    is_submodule: bool = False
    omissions: Sequence[Omission | str] = ()
    model_origin: Origin | None = None

    @property
    def made_for(self) -> Origin:
        """The origin of the model, also where this is only its stored signature."""
        return self.model_origin or self.origin

    @property
    def omission_texts(self) -> list[str]:
        return [each.value if isinstance(each, Omission) else each for each in self.omissions]


@dataclass(frozen=True, eq=False)
class Program:
    """A model's program or method. A tree that is no call, such as a sample, is its `inputs`.

    Attributes:
        name: Empty for the only or the main one.
    """

    name: str
    inputs: Contract | None
    outputs: Contract | None = None
    facts: ProgramFacts = field(default_factory=ProgramFacts)

    @property
    def contracts(self) -> list[Contract]:
        return [side for side in (self.inputs, self.outputs) if side is not None]


def program_name(name_in_file: str) -> str:
    """Every kind of file has its own name for the main program. Here that has none."""
    return "" if name_in_file in ("model", "forward") else name_in_file


def spec_name(program: str, role: Role) -> str:
    """What the commands and a stored signature call the inputs or the outputs of a program."""
    key = SIGNATURE_KEYS[role]
    return f"{program}/{key}" if program else key
