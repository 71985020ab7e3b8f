from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import defaultdict_file
from treespec_lsp.rules.framework.named_types import NamedImport, named_imports, related_source
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck
from treespec_lsp.rules.unimportable_name import fault_of
from treespec_lsp.specs.spec import Spec

RULE = Rule(
    name="unsafe-import",
    severity="warning",
    summary="A context makes the loader call something other than a container, an enum or a "
    "known class.",
    message_pattern=r"loading imports .+",
    meaning="The file chooses what is imported and called, so loading it runs code of its "
    "author's choice. Known classes are those of the workspace, the snapshot and `known-types`, "
    "and dataclasses and subclasses of containers anywhere.",
    triggers=[
        "A defaultdict's factory is a function, or a class that is not known.",
        "A `map`, `pairs` or `seq` tag names such a thing, to be called with data from the file.",
        "An enum key names a mapping that is not an enum.",
    ],
    common_situations=[
        "A defaultdict was given a function of the project as its factory.",
        "The file comes from someone else, and was not written by an exporter.",
    ],
    solutions=[
        "Do not load the file unless you trust its source.",
        "If the call is intended, add `module.name` to `known-types`.",
    ],
    prevention=["Check files from elsewhere with `--error-on-warning` before loading them."],
    related=["unimportable-name"],
    bad=defaultdict_file("os", "abort"),
    good=defaultdict_file("builtins", "list"),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for named in named_imports(spec, project):
        node, reference, target = named
        if target.is_plain or fault_of(named) or not (effect := _effect(named)):
            continue
        dotted = reference.name.replace(":", ".")
        for site in spec.sites(node, reference.at):
            yield Finding(
                RULE,
                site,
                f"loading imports {quote(reference.name, 160)} and {effect}",
                f"load the file only if you trust it; to allow this, add {quote(dotted, 160)} to "
                "'known-types'",
                related=related_source(target.place, "defined here"),
                type_name=dotted,
            )


def _effect(named: NamedImport) -> str | None:
    reference = named.reference
    is_tagged_factory = reference.role == "class" and (reference.at or ())[-2:] == ("f", "p")
    if reference.role == "factory" or is_tagged_factory:
        return "has it called for every missing key"
    if reference.role == "called":
        return "calls it with data from the file"
    if reference.role == "enum" and named.target.kind == "value":
        return "takes an item from it, though it is not an enum"
    return None


CHECKS = [SpecCheck(check, is_about_loading=True)]
