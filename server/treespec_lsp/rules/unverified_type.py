from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck
from treespec_lsp.specs.spec import Spec

_SPEC = spec_file("shop.Batch", '[["tokens"], []]', 1)
_CALL = 'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'

RULE = Rule(
    name="unverified-type",
    severity="warning",
    summary="The code that would register a type cannot be read.",
    message_pattern=r".+ is not checked: .+",
    meaning="The type may well be registered, so this is no error. Its node is not checked "
    "against its class either.",
    triggers=[
        "A Python file that mentions the name does not parse, or a Python file cannot be opened.",
        "The name belongs to transformers, diffusers or torchrec, and no environment of yours was "
        "found in which to read that library.",
        "The search hits a limit: too many files may register the type, or a statement that may "
        "register it takes too long to follow.",
    ],
    common_situations=[
        "The project uses syntax that is newer than the Python that treespec runs on.",
        "treespec was installed by the editor extension, pipx or pre-commit, and no environment "
        "is chosen.",
    ],
    solutions=[
        "Correct the file, or install treespec with a newer Python.",
        "Set `python` to the environment that loads the file.",
        "Add the name to `known-types`.",
    ],
    prevention=["Keep the project's environment in `.venv`, where it is found without a setting."],
    related=["unregistered-type", "conditional-registration"],
    bad={**_SPEC, "shop.py": torch_module(_CALL[:-1])},
    good={**_SPEC, "shop.py": torch_module(_CALL)},
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if info.status == "conditional" and not info.registration:
            from treespec_lsp.rules.framework.type_wording import advice, cause

            message = f"{quote(info.name, 160)} is {cause(info)}"
            site = next(iter(spec.sites(node, reference.at)))
            yield Finding(RULE, site, message, advice(info), type_name=info.name, cause=info.name)


CHECKS = [SpecCheck(check, is_about_loading=True)]
