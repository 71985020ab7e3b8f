from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.loading import entry_reaches, is_registered_by_its_loader
from treespec_lsp.rules.framework.named_types import named_types, related_source
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck
from treespec_lsp.specs.spec import Spec

_SPEC = spec_file("shop.Batch", '[["tokens"], []]', 1)
_CALL = 'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'

RULE = Rule(
    name="conditional-registration",
    severity="warning",
    summary="A type is registered only when some function is called.",
    message_pattern=r".+ is (perhaps )?registered .+",
    meaning="Importing the type's module is not enough. The file loads in a process that has "
    "made the call, such as the one that exported it, and fails in any other.",
    triggers=[
        "The registration is in a function that no import calls.",
        'It is under `if __name__ == "__main__":`, or its name starts with `__main__`.',
        "The class is registered under a name that is computed at run time.",
    ],
    common_situations=[
        "The caches of transformers are registered while an export runs, and never on import. "
        "`ExportedModel.from_pretrained` registers those of its own export, which is not reported.",
        "A `setup()` or `main()` function registers the types of a project.",
    ],
    solutions=[
        "Make the call that the diagnostic names before loading the file.",
        "Once the loader does, add the name to `known-types`. A call at the top of a module in "
        "the workspace is seen without that.",
    ],
    prevention=["Register each class at the top of the module that defines it."],
    related=["unregistered-type", "missing-import"],
    bad={**_SPEC, "shop.py": torch_module("def setup():", f"    {_CALL}")},
    good={**_SPEC, "shop.py": torch_module(_CALL)},
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if info.status != "conditional" or info.registration is None:
            continue
        # With an entry, the call is either made or reported as missing.
        is_judged = entry_reaches(spec, project, info) is not None
        if is_judged or is_registered_by_its_loader(spec, project, info):
            continue
        from treespec_lsp.rules.framework.type_wording import advice, cause

        site = next(iter(spec.sites(node, reference.at)))
        message = f"{quote(info.name, 160)} is {cause(info)}"
        related = related_source(info.registration.place, "the registration")
        yield Finding(RULE, site, message, advice(info), (), related, info.name, cause=info.name)


CHECKS = [SpecCheck(check, is_about_loading=True)]
