import json
from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, node, spec
from treespec_lsp.rules.framework.loading import entry_reaches, named_operators
from treespec_lsp.rules.framework.named_types import related_source
from treespec_lsp.rules.framework.records import Finding, ProgramCheck, Rule
from treespec_lsp.specs.programs import LocatedProgram


def _program() -> dict[str, str]:
    call = node(
        "builtins.tuple", "null", node("builtins.tuple", "null", LEAF), node("builtins.dict", "[]")
    )
    signature = {
        key: " ".join(spec(it).split()) for key, it in (("in_spec", call), ("out_spec", LEAF))
    }
    module = {
        "graph": {"nodes": [{"target": "torch.ops.shop.boost.default"}]},
        "module_call_graph": [{"fqn": "", "signature": signature}],
    }
    return {"model.json": json.dumps({"graph_module": module}, indent=2)}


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
    ],
    common_situations=[
        "A model uses an operator of torchvision or of another C++ extension.",
        "The operator was defined in the export script, which is gone.",
    ],
    solutions=[
        "Import the package that defines it before loading, and add the name, as in "
        "`shop::boost`, to `known-types`.",
        "Check against a `treespec snapshot` of the serving environment, which lists operators.",
    ],
    prevention=["Define operators at the top of a module that the serving code imports."],
    related=["missing-import"],
    bad=_program(),
    good={
        **_program(),
        "shop.py": 'import torch\n\ntorch.library.define("shop::boost", "(Tensor x) -> Tensor")\n',
    },
)


def check_program(program: LocatedProgram, project: Project) -> Iterator[Finding]:
    spec = program.specs[0]
    for span, info in named_operators(program, project):
        is_judged = entry_reaches(spec, project, info) is not None
        if (
            info.status == "registered"
            or is_judged
            or project.types.is_decided_by_snapshot("operator")
        ):
            continue
        from treespec_lsp.rules.framework.type_wording import advice, cause

        verdict = (
            f"is {cause(info)}"
            if info.status == "conditional"
            else "is not defined in any Python source"
        )
        place = info.registration.place if info.registration else None
        related = related_source(place, "the definition")
        message = f"the operator {quote(info.name, 160)} {verdict}"
        yield Finding(RULE, span, message, advice(info), (), related, info.name, spec=spec)


CHECKS = [ProgramCheck(check_program, is_about_loading=True)]
