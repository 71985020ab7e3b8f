"""Compares a spec with the files beside it: the model it describes, or other workers' indexes."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from treespec_core._internal import count, located_differences, quote
from treespec_lsp.contract.labels import label, leaf_rows
from treespec_lsp.diagnostics import Related
from treespec_lsp.formats.data.litdata import WORKER_INDEX
from treespec_lsp.project_cache.project import Project
from treespec_lsp.project_cache.workers import shared_config
from treespec_lsp.rules.framework.records import Finding, Rule, related_at
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.ranges import positions


def differences_from_neighbours(rule: Rule, spec: LocatedSpec, project: Project) -> list[Finding]:
    return list(_described_model(rule, spec, project)) or list(_workers(rule, spec, project))


def _described_model(rule: Rule, spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    if (file_name := spec.program.described_file) is None:
        return
    for other in project.specs_in(Path(spec.document.path).parent / file_name):
        is_main_program = other.program.name == ""
        if is_main_program and other.role == spec.role and other.has_valid_shape:
            yield from _difference(rule, spec, other, file_name, "export the model again")


def _workers(rule: Rule, spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    """Compare with what most workers wrote. In a tie, the lowest rank counts as right."""
    path = Path(spec.document.path)
    if not spec.program.worker_config or not (own := WORKER_INDEX.fullmatch(path.name)):
        return
    workers = project.workers_in(path.parent).get(own["prefix"])
    if not (workers and (usual := workers.majority_against(spec))):
        return
    where = Path(usual.spec.document.path).name
    where += f" and {count(usual.size - 1, 'other worker')}" if usual.size > 1 else ""
    hint = (
        "give every sample one structure, and store a list whose length varies as an array; "
        "each worker takes the structure of its first sample for all"
    )
    findings = chain(
        _difference(rule, spec, usual.spec, where, hint),
        _encodings(rule, spec, usual.spec, where),
        _settings(rule, spec, usual.spec, where),
    )
    yield from islice(findings, 1)


def _encodings(rule: Rule, spec: LocatedSpec, other: LocatedSpec, where: str) -> Iterator[Finding]:
    own, usual = (_config_item(each, "data_format") for each in (spec, other))
    if not (own and usual and len(own.items) == len(usual.items) == spec.tree.num_leaves):
        return
    for row, found, expected in zip(leaf_rows(spec.contract), own.items, usual.items, strict=True):
        if found.data != expected.data:
            yield Finding(
                rule,
                found.span,
                f"data_format of {Path(spec.document.path).name} differs from that of {where} at "
                f"{row.label}: expected {quote(expected.data)}, found {quote(found.data)}",
                f"give {row.label} one type in every sample, and write the data set again; each "
                "worker takes the types of its first sample, and the merge refuses a mixture",
                related=[_related_value(other, expected, "the other worker's encoding")],
            )


def _settings(rule: Rule, spec: LocatedSpec, other: LocatedSpec, where: str) -> Iterator[Finding]:
    own, usual = shared_config(spec), shared_config(other)
    for key in dict.fromkeys([*own, *usual]):
        # Another index's own faults are reported there, and equal specs may be spelt two ways.
        if key in ("data_spec", "data_format") or own.get(key, ...) == usual.get(key, ...):
            continue
        expected, found = (quote(it[key]) if key in it else "no such key" for it in (usual, own))
        value, other_value = _config_item(spec, key), _config_item(other, key)
        yield Finding(
            rule,
            value.span if value else Site(None),
            f"{quote(key)} of {Path(spec.document.path).name} differs from that of {where}: "
            f"expected {expected}, found {found}",
            "write every part with the same settings and the same LitData; the merge refuses "
            "a mixture",
            related=[_related_value(other, other_value, "the other value")] if other_value else [],
        )


def _config_item(spec: LocatedSpec, key: str) -> Value | None:
    config = spec.program.worker_config
    return config.get(key) if config else None


def _related_value(spec: LocatedSpec, value: Value, message: str) -> Related:
    return Related(message, spec.document.path, *positions(spec.document.lines, value.span))


def _difference(
    rule: Rule, spec: LocatedSpec, other: Spec, where: str, hint: str
) -> Iterator[Finding]:
    for difference, other_index, index in located_differences(other.tree, spec.tree):
        own = Path(spec.document.path).name
        yield Finding(
            rule,
            Site(index, ("type",)),
            f"{spec.name} of {own} differs from that of {where} at {label(spec.contract, index)}: "
            f"{difference.message}",
            hint,
            related=[related_at(other, Site(other_index), "the other spec")],
        )
        return
