from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.named_types import named_types, related_source
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck
from treespec_lsp.specs.spec import Spec


def _project(second_name: str) -> dict[str, str]:
    call = 'torch.export.register_dataclass(Batch, serialized_type_name="{}")'
    return {
        **spec_file("shop.Batch", '[["tokens"], []]', 1),
        "shop.py": torch_module(call.format("shop.Batch")),
        "legacy.py": torch_module(call.format(second_name)),
    }


RULE = Rule(
    name="duplicate-registration",
    severity="warning",
    summary="Two classes claim the name that a spec uses.",
    message_pattern=r"\d+ classes are registered as .+",
    meaning="torch silently gives the name to the class that was registered last, so the order "
    "of imports decides what the file is rebuilt as. treespec_core refuses the second "
    "registration. The node is not checked against either class.",
    triggers=["Two different classes are registered under one name in one namespace."],
    common_situations=[
        "A module was copied, and its `serialized_type_name` with it.",
        "A helper builds names from `cls.__name__`, and two modules have a class of that name.",
    ],
    solutions=[
        "Give one of the classes another name, and save its specs again.",
        "If the loader never imports one of the modules, add it to `exclude`.",
    ],
    prevention=["Start each serialized name with the module that defines the class."],
    related=["unregistered-type"],
    bad=_project("shop.Batch"),
    good=_project("legacy.Batch"),
)

_OUTCOMES = {
    "torch": "the one that is registered last wins, silently",
    "native": "registering the second raises ValueError",
    "jax-export": "registering the second raises ValueError",
}


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if not (info.rivals and info.registration):
            continue
        from treespec_lsp.rules.framework.type_wording import where

        root, claims = info.question.root, (info.registration, *info.rivals)
        listed = ", ".join(
            f"{each.cls.qualname} at {where(each.place, root)}"
            for each in claims[:5]
            if each.cls and each.place
        )
        message = f"{len(claims)} classes are registered as {quote(info.name, 160)}: {listed}"
        hint = f"give each class a name of its own; {_OUTCOMES[spec.notation]}"
        related = [
            link for each in claims for link in related_source(each.place, "registered here")
        ]
        for site in spec.sites(node, reference.at):
            yield Finding(RULE, site, message, hint, related=related)


CHECKS = [SpecCheck(check, is_about_loading=True)]
