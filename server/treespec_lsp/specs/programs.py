"""Reads the specs of each program that a reader has found."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.formats.common.records import Document, FoundProgram, SpecText
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import BuiltSpec, Spec
from treespec_lsp.text.lines import Span


class LocatedProgram(NamedTuple):
    """A program as the rules see it: what its reader `found`, and its one or two specs."""

    document: Document
    found: FoundProgram
    specs: Sequence[Spec]

    @property
    def operators(self) -> dict[str, Span]:
        """The operators outside torch's own that its graph calls."""
        return self.document.operators if self.found.graph else {}

    @property
    def needs_python(self) -> bool:
        """Whether loading it takes a type, an operator or a class that Python code provides."""
        if any(spec.names_a_type for spec in self.specs):
            return True
        return bool(self.found.pickled_names or self.operators)


def locate_specs(document: Document) -> list[Spec]:
    """The inputs and then the outputs of each program."""
    specs = []
    for program in document.contents.programs:
        inputs = None
        if program.inputs is not None:
            inputs = _spec(document, program, program.inputs, None)
            specs.append(inputs)
        if program.outputs is not None:
            specs.append(_spec(document, program, program.outputs, inputs))
    return specs


def located_programs(specs: Iterable[Spec]) -> list[LocatedProgram]:
    """The programs that `specs` belong to."""
    groups = (list(group) for _, group in groupby(specs, lambda spec: id(spec.program)))
    return [LocatedProgram(group[0].document, group[0].program, group) for group in groups]


def programs_of(specs: Iterable[Spec]) -> list[Program]:
    """The programs of one file, free of text. Each has only those sides that are among `specs`.

    The two sides may be in different documents, as in a `.pte`.
    """
    programs: dict[object, Program] = {}
    for spec in specs:
        if not spec.has_tree:
            continue
        found = spec.program
        key = found.name if spec.role in ("input", "output") else spec
        program = programs.get(key) or Program(found.name, None, None, found.facts)
        if spec.role == "output":
            programs[key] = replace(program, outputs=spec.contract)
        else:
            programs[key] = replace(program, inputs=spec.contract)
    return list(programs.values())


def _spec(
    document: Document, program: FoundProgram, side: SpecText | Contract, inputs: Spec | None
) -> Spec:
    if isinstance(side, Contract):
        return BuiltSpec(document, program, side)
    return LocatedSpec(document, program, side, inputs)
