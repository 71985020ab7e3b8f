"""The model that raised an error. It may be of any kind, and as broken as the error says."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from treespec_lsp.analysis.analyse import analyse
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.selection.models import ProjectDocument
from treespec_lsp.specs.programs import locate_specs, programs_of
from treespec_lsp.specs.spec import Spec

OTHER_MODEL = "The model's inputs are not those in the error, so another model raised it."


class ProgramInputs(NamedTuple):
    """A program in normal form, its `inputs`, and the same inputs as the file has them."""

    program: Program
    inputs: Contract
    as_stored: Contract


class ModelFile:
    """`name` is what to call it in a message."""

    def __init__(self, name: str, documents: Sequence[ProjectDocument]) -> None:
        self.name = name
        self.documents = documents

    @cached_property
    def specs(self) -> list[Spec]:
        return [spec for document, _ in self.documents for spec in locate_specs(document)]

    @cached_property
    def programs(self) -> list[ProgramInputs]:
        """Those that can be called."""
        found = []
        for stored in programs_of(spec for spec in self.specs if spec.is_valid):
            if stored.inputs and stored.inputs.call:
                program = normalise_program(stored)
                found.append(ProgramInputs(program, program.inputs or stored.inputs, stored.inputs))
        return found

    def faults(self, *, has_loaded: bool) -> list[Diagnostic]:
        """What `check` finds, errors first. Of a model that `has_loaded`, nothing about loading."""
        found = []
        for document, project in self.documents:
            found += analyse(document, project, with_types=not has_loaded).diagnostics
        return sorted(found, key=lambda fault: fault.severity != "error")
