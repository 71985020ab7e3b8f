from collections.abc import Iterator
from typing import TYPE_CHECKING

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.named_types import (
    named_types,
    related_source,
    renamings,
)
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck
from treespec_lsp.specs.spec import Spec

if TYPE_CHECKING:
    from treespec_lsp.registrations import Unregistered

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
        "The spec is LitData's, which has a registry of its own, and the class is not in that one.",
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
    related=[
        "conditional-registration",
        "duplicate-registration",
        "unimportable-name",
        "unverified-type",
    ],
    bad={**_SPEC, "shop.py": torch_module()},
    good={
        **_SPEC,
        "shop.py": torch_module(
            'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'
        ),
    },
)

_REORDER_IS_INVISIBLE = (
    "keep its fields in order: this spec holds no field names, so only snapshots show a reorder"
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        if info.status != "unregistered" or (hint := _help(info)) is None:
            continue
        subject = "" if reference.role == "type" else f"the {reference.role} "
        scope = f" in namespace {quote(spec.namespace)}" if spec.namespace else ""
        lacks_names = (
            reference.role == "namedtuple" and spec.notation == "torch" and node.context is None
        )
        if lacks_names and not info.is_misspelt:
            hint += f"; {_REORDER_IS_INVISIBLE}"
        message = (
            f"nothing registers {subject}{quote(info.name, 160)}{scope}{_absent_library(info)}"
        )
        for site in spec.sites(node, reference.at):
            yield Finding(
                RULE,
                site,
                message,
                hint,
                renamings(site, [each.name for each in info.near_misses]),
                related_source(info.cls.place if info.cls else None, "the class"),
                info.name,
            )


def _absent_library(info: "Unregistered") -> str:
    from treespec_lsp.registrations.answers import absent_package

    absent = absent_package(info)
    return f", since {absent.package} is not installed" if absent and absent.usual else ""


def _help(info: "Unregistered") -> str | None:
    """What to do, then the cause if that adds something. `None` if another rule reports it."""
    from treespec_lsp.registrations import answers, records
    from treespec_lsp.rules.framework.type_wording import advice, cause

    reason = info.reason
    if isinstance(reason, records.Missing):
        return None
    is_evident = isinstance(reason, answers.NotFound | answers.ClassNotRegistered | answers.NoName)
    return advice(info) if is_evident or info.is_misspelt else f"{advice(info)} ({cause(info)})"


CHECKS = [SpecCheck(check, is_about_loading=True)]
