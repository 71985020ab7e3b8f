"""`signature`: how to call a program, as an object that also checks calls."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from treespec_lsp.analysis.needs import file_needs, needs_json
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.api.reading import read_sound_model
from treespec_lsp.api.validator import Validator
from treespec_lsp.config import Config, StrPath, torch_releases
from treespec_lsp.contract.fit.runtimes import runtime_of
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import Leaf, Tensor, spell_dimension
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program, program_name
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.loading.release import release_number
from treespec_lsp.selection.models import ReadSpecs

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class SignatureLeaf:
    """One input or output. What is no tensor, or what the file does not record, is `None`.

    Attributes:
        label: Such as `batch.tokens`.
        shape: A number for a fixed size, and else its text in the signature, such as `2*A`.
    """

    label: str
    dtype: str | None
    shape: tuple[int | str, ...] | None
    device: str | None


class Signature:
    """What a program takes and gives. `treespec_lsp.signature` makes one.

    Attributes:
        inputs: The leaves of a call, in flat order.
        outputs: Those of the result.
    """

    def __init__(self, read: ReadSpecs, program: Program, device: str | None) -> None:
        self._read = read
        self._path = next(
            spec.document.path for spec in read.specs if spec.contract in program.contracts
        )
        self._program = program = _on_device(normalise_program(program), device)
        self.inputs = _leaves(program.inputs)
        self.outputs = _leaves(program.outputs)

    @cached_property
    def needs(self) -> dict[str, Any]:
        """What loading the program's file takes, as `treespec needs` gives it in JSON."""
        documents = [each for each in self._read.documents if each.path == self._path]
        return needs_json(file_needs(documents, self._read.projects[self._path]))

    def validate(self, /, *args: Any, **kwargs: Any) -> None:
        """Check a call by the rules of the file's runtime, without reading any tensor's values.

        Raises:
            CallError: The runtime would refuse the call, or may silently give wrong values.
            TypeError: The file describes no call.
        """
        self._validator.validate(args, kwargs)

    def wrap(self, model: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
        """A function that validates each call, and then makes it. `__wrapped__` is `model`."""
        validate = self._validator.validate

        @wraps(model, updated=())
        def validated(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            validate(args, kwargs)
            return model(*args, **kwargs)

        return validated

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<Signature of {self._path}>"

    @cached_property
    def _text(self) -> str:
        return "\n".join(file_signature(self._read.specs, self._read.projects.__getitem__))

    @cached_property
    def _validator(self) -> Validator:
        inputs = self._program.inputs
        if inputs is None or inputs.call is None:
            raise TypeError(f"{self._path} describes no call, so there is none to validate")
        named = torch_releases(self._read.projects[self._path].config)
        versions = named or [getattr(sys.modules.get("torch"), "__version__", "")]
        release = min(filter(None, map(release_number, versions)), default=None)
        return Validator(inputs, runtime_of(self._program.facts, release))


def signature(
    path: StrPath,
    *,
    program: str | None = None,
    device: str | None = None,
    config: Config | dict[str, Any] | None = None,
) -> Signature:
    """Read a signature from any file, folder or URL that `treespec signature` reads.

    Args:
        program: Which of a file's programs or methods; by default the main or the only one.
        device: Where the tensors are, if the model is moved after loading.
        config: The settings, as for `check`.

    Raises:
        ValueError: The file has no signature, is damaged, or has no such program.
        OSError: It cannot be read.
    """
    read = read_sound_model(path, config)
    chosen = _choose(read.programs, program, read.specs[0].document.path)
    if program is not None:
        specs = [spec for spec in read.specs if spec.contract in chosen.contracts]
        read = read._replace(specs=specs)
    return Signature(read, chosen, device)


def _choose(programs: Sequence[Program], wanted: str | None, path: str) -> Program:
    if wanted is None and len(programs) == 1:
        return programs[0]
    by_name = {_name(program): program for program in programs}
    found = by_name.get(program_name(wanted or ""))
    if found is not None:
        return found
    names = ", ".join(repr(name or "forward") for name in by_name)
    if wanted is None:
        raise ValueError(f"{path} has several programs; choose one with program=: {names}")
    raise ValueError(f"{path} has no program {wanted!r}; it has {names}")


def _name(program: Program) -> str:
    """A tree that is no program's, such as an item of a checkpoint, goes by its spec's name."""
    first = program.contracts[0]
    return program.name if first.role in ("input", "output") else first.name or ""


def _on_device(program: Program, device: str | None) -> Program:
    def moved(side: Contract | None) -> Contract | None:
        if side is None or device is None:
            return side
        leaves = [
            replace(leaf, device=str(device)) if isinstance(leaf, Tensor) else leaf
            for leaf in side.leaves
        ]
        return replace(side, leaves=leaves)

    return replace(program, inputs=moved(program.inputs), outputs=moved(program.outputs))


def _leaves(side: Contract | None) -> tuple[SignatureLeaf, ...]:
    if side is None:
        return ()
    return tuple(_leaf(row.label, side.leaf_at(row.node)) for row in leaf_rows(side))


def _leaf(label: str, leaf: Leaf) -> SignatureLeaf:
    if not isinstance(leaf, Tensor):
        return SignatureLeaf(label, None, None, None)
    if leaf.dimensions is None:
        return SignatureLeaf(label, leaf.dtype, None, leaf.device)
    shape = (size if isinstance(size, int) else spell_dimension(size) for size in leaf.dimensions)
    return SignatureLeaf(label, leaf.dtype, tuple(shape), leaf.device)
