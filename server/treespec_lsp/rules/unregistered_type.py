from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.named_types import (
    as_clause,
    named_types,
    related_source,
    renamings,
)
from treespec_lsp.rules.framework.records import Finding, Rule
from treespec_lsp.specs.located import LocatedSpec

_SPEC = spec_file("shop.Batch", '[["tokens"], []]', 1)

RULE = Rule(
    name="unregistered-type",
    severity="error",
    summary="A spec names a type that nothing registers in its dialect and namespace.",
    message_pattern=r"nothing registers .+",
    meaning="A spec holds only the name of a custom type, and the loader looks that name up in "
    "its registry. torch then fails with `Deserializing X in pytree is not registered`, which "
    "`torch.export.load` hides behind a generic error. Known are the built-in names, "
    "`known-types`, and what the workspace and the installed packages register; with `snapshot` "
    "set, only the built-in names and the snapshot.",
    triggers=[
        "The name is misspelt, or its class was renamed or moved.",
        "The class is not registered, or is registered without `serialized_type_name`.",
        "It is registered with another library, such as jax or optree, or in another namespace.",
        "The package that registers it is not in the environment that is read.",
    ],
    common_situations=[
        "A model returns a transformers output, and is checked where transformers is absent.",
        "The registration was in the export script, which the serving code does not have.",
    ],
    solutions=[
        "Register the class under this name; the diagnostic gives the line.",
        "Set `python` to the environment that loads the file, or add the folder that registers "
        "the type to `source-roots`.",
        "If the name is computed at run time, add it to `known-types`.",
        "Export again with plain tuples and dicts, which need no registration.",
    ],
    prevention=[
        "Register each class beside its definition, under a literal name.",
        "Check models in CI against a `treespec snapshot` of the serving environment.",
    ],
    related=["conditional-registration", "duplicate-registration", "unimportable-name"],
    bad={**_SPEC, "shop.py": torch_module()},
    good={
        **_SPEC,
        "shop.py": torch_module(
            'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'
        ),
    },
)

_REORDER_IS_INVISIBLE = (
    "keep the order of its fields: a torch spec holds no field names, so a reorder shows only "
    "against those that a .pt2 lists, or between two snapshots"
)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if info.status != "unregistered" or info.reason == "unimportable":
            continue
        subject = "" if reference.role == "type" else f"the {reference.role} "
        scope = f" in namespace {quote(spec.namespace)}" if spec.namespace else ""
        is_guess = (info.advice or "").endswith("?")
        is_explained = info.reason != "unknown" and (info.cls or not is_guess)
        hints = [as_clause(info.origin) if is_explained else None, info.advice]
        if reference.role == "namedtuple" and spec.dialect == "torch" and node.context is None:
            hints.append(None if is_guess else _REORDER_IS_INVISIBLE)
        for site in spec.sites(node, reference.at):
            yield Finding(
                RULE,
                site,
                f"nothing registers {subject}{quote(info.name, 160)}{scope}",
                "; ".join(filter(None, hints)),
                renamings(site, info.near_misses),
                related_source(info.cls.place if info.cls else None, "the class"),
                info.name,
            )
