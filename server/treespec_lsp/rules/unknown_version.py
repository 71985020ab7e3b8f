from collections.abc import Iterator

from treespec_core import SERIALIZATION_PROTOCOL
from treespec_core._internal import describe_json
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF
from treespec_lsp.rules.framework.records import (
    FileCheck,
    Finding,
    Fix,
    Rule,
    SpecTextCheck,
    report_obstacles,
)
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site

RULE = Rule(
    name="unknown-version",
    severity="error",
    summary="The spec states a format version that its loader does not know.",
    message_pattern=r"unknown (protocol|version): found .+",
    meaning="torch reads only protocol 1, and this release reads version 1 of the native format. "
    "Another version may give its nodes another meaning, so they are not checked.",
    triggers=["The first item of a torch spec, or `version` in a native one, is not the number 1."],
    common_situations=[
        "A newer release wrote the file.",
        "A writer built on optree uses protocol 0, with bare null contexts, which torch refuses.",
    ],
    solutions=["Upgrade the reader, or write the file again with the library that will load it."],
    prevention=["Pass `protocol=1` to `treespec_dumps` when readers may be older than writers."],
    related=["schema-violation"],
    bad={"spec.treespec": f"[2, {LEAF}]"},
    good={"spec.treespec": f"[1, {LEAF}]"},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    return report_obstacles(RULE, document, "unknown-version")


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    if spec.envelope.is_known_version or spec.envelope.version_at is None:
        return
    site, known = Site(None, spec.envelope.version_at), str(SERIALIZATION_PROTOCOL)
    version = spec.cursor(site).value.data
    if spec.dialect == "torch":
        noun, hint = "protocol", f"torch reads only the number {known}"
    else:
        noun, hint = "version", f"update treespec: this release reads only version {known}"
    fixes = [Fix(f"Use the number {known}", site, known, is_safe=True)] if version == known else []
    yield Finding(RULE, site, f"unknown {noun}: found {describe_json(version)}", hint, fixes)


CHECKS = [FileCheck(check_file), SpecTextCheck(check)]
