from collections.abc import Iterator
from typing import TYPE_CHECKING

from treespec_core._internal import quote
from treespec_lsp.loading.graph import ExportedGraph, operator_name
from treespec_lsp.loading.refusals import loads
from treespec_lsp.loading.table import releases_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import Finding, ProgramCheck, Rule
from treespec_lsp.rules.loading.examples import program_file
from treespec_lsp.rules.loading.refusals import place_of_string
from treespec_lsp.specs.programs import LocatedProgram

if TYPE_CHECKING:
    from treespec_lsp.registrations import TypeInfo

_BLOCK, _BLOCKS_MODULE = "torch.ops.higher_order.wrap_with_", "torch._higher_order_ops.wrap"
_FIRST_TO_IMPORT_BLOCKS = (2, 7)
_PROGRAM = program_file("shop.boost.default")

RULE = Rule(
    name="unknown-operator",
    severity="warning",
    summary="A graph calls an operator that no import is known to define.",
    message_pattern=r"the operator .+",
    meaning="`torch.export.load` fails unless every operator of the graph is defined by then. "
    "Literal `torch.library` definitions are found in the workspace, and in the installed package "
    "that has the name of the operator's namespace. One that compiled code defines cannot be seen, "
    "so this is only a warning.",
    triggers=[
        "No `custom_op`, `triton_op` or `define` call with that name was found.",
        "The definition is in a function that no import calls.",
        "The definition is in a module of torch's that has to be imported by name.",
    ],
    common_situations=[
        "A model uses an operator of torchvision or of another C++ extension.",
        "The operator was defined in the export script, which is gone.",
        "A model was quantized with PT2E, and calls `quantized_decomposed`.",
    ],
    solutions=[
        "Import the package that defines it before loading, and add the name, as in "
        "`shop::boost`, to `known-types`.",
        "Check against a `treespec snapshot` of the serving environment, which lists operators.",
    ],
    prevention=["Define operators at the top of a module that the serving code imports."],
    related=["missing-import"],
    bad=_PROGRAM,
    good={
        **_PROGRAM,
        "shop.py": 'import torch\n\ntorch.library.define("shop::boost", "(Tensor x) -> Tensor")\n',
    },
)


def check_program(program: LocatedProgram, project: Project) -> Iterator[Finding]:
    if not program.operators:
        return
    from treespec_lsp.rules.framework.loading import entry_reaches, named_operators
    from treespec_lsp.rules.framework.named_types import related_source

    spec = program.specs[0]
    for span, info in named_operators(program, project):
        is_judged = entry_reaches(spec, project, info) is not None
        if is_judged or project.types.is_decided_by_snapshot("operator"):
            continue
        if fault := _fault(info):
            verdict, hint = fault
            place = info.registration.place if info.registration else None
            related = related_source(place, "the definition")
            message = f"the operator {quote(info.name, 160)} {verdict}"
            yield Finding(RULE, span, message, hint, (), related, info.name, spec=spec)


def _fault(info: "TypeInfo") -> tuple[str, str | None] | None:
    """What is wrong with the operator, and the way out."""
    if info.status == "registered":
        module = (info.registration and info.registration.module) or ""
        if not module.startswith("torch."):
            return None
        verdict, hint = _unimported(module, "torch")
        return verdict, f"{hint}, and set 'entry' to have that checked"
    from treespec_lsp.rules.framework.type_wording import advice, cause

    if info.status == "conditional":
        return f"is {cause(info)}", advice(info)
    return "is not defined in any Python source", advice(info)


def check_blocks(program: LocatedProgram, project: Project) -> Iterator[Finding]:
    """A `no_grad` or `autocast` block is an operator too."""
    document = program.document
    if not program.found.graph:
        return
    graph = ExportedGraph(document.graph)
    lacking = [
        release.number
        for release in project.target.releases
        if release.number < _FIRST_TO_IMPORT_BLOCKS and loads(document.archive, graph, release)
    ]
    if lacking and (blocks := [name for name in graph.operators if name.startswith(_BLOCK)]):
        verdict, hint = _unimported(_BLOCKS_MODULE, f"torch {releases_text(lacking)}")
        message = f"the operator {quote(operator_name(blocks[0]), 160)} {verdict}"
        yield Finding(RULE, place_of_string(document, blocks[0]), message, hint)


def _unimported(module: str, torch: str) -> tuple[str, str]:
    verdict = f"is defined in {module}, which {torch} does not import by itself"
    return verdict, f"add `import {module}` before the load"


CHECKS = [
    ProgramCheck(check_program, is_about_loading=True),
    ProgramCheck(check_blocks, is_about_loading=True),
]
