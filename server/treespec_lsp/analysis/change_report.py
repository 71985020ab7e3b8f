"""Compares the specs of two files, and gives the result as text, as JSON or as diagnostics."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from treespec_core._internal import LEAF, count
from treespec_lsp.contract.compare import Caller, Change, Comparison
from treespec_lsp.contract.diff.callers import ALL_CALLERS
from treespec_lsp.contract.diff.programs import compare_programs
from treespec_lsp.contract.diff.wording import change_words, move_place, tree_name
from treespec_lsp.contract.leaves import device_type
from treespec_lsp.diagnostics import Details, Diagnostic, Report, Severity
from treespec_lsp.formats.common.archives import Archive
from treespec_lsp.loading.machines import needed_devices
from treespec_lsp.loading.refusals import loading_releases
from treespec_lsp.loading.release import ReleaseNumber
from treespec_lsp.loading.table import releases_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.programs import programs_of
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.inert import inert
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions

_MOST_CHANGES = 100
_MOST_MOVES = 20
_FOR_TORCH = ("torch-export", "aotinductor", "stored-signature")


def compare_specs(
    old: Sequence[Spec],
    new: Sequence[Spec],
    project: Project,
    *,
    caller: Caller | None = None,
    structure_only: bool = False,
) -> Comparison:
    """Compare two files, for the torch that `project` targets. Raises `PairingError`."""
    old_programs, new_programs = programs_of(old), programs_of(new)
    is_for_torch = caller or any(each.facts.made_for in _FOR_TORCH for each in new_programs)
    targets = project.target.numbers if is_for_torch else []
    comparison = compare_programs(
        old_programs,
        new_programs,
        caller=caller,
        structure_only=structure_only,
        release=min(targets, default=None),
    )
    old_archives, new_archives = _archives(old), _archives(new)
    if old_archives and new_archives and not structure_only:
        if not any(change.kind == "device-changed" for change in comparison.changes):
            comparison.changes.extend(_other_devices(old_archives, new_archives))
        comparison.changes.extend(_fewer_releases(old_archives, new_archives, targets))
    return comparison


def _archives(specs: Sequence[Spec]) -> list[Archive]:
    """An export's folder may have several."""
    by_path = {spec.document.path: spec.document.archive for spec in specs}
    return [archive for archive in by_path.values() if archive]


def _other_devices(old: Sequence[Archive], new: Sequence[Archive]) -> Iterator[Change]:
    """The weights may move while the inputs stay where they were."""
    before, after = (
        sorted({device_type(device) for archive in side for device in needed_devices(archive)})
        for side in (old, new)
    )
    if before and after and before != after:
        message = f"loading needed {' and '.join(before)}, and needs {' and '.join(after)}"
        yield _of_the_file("device-changed", message, is_breaking=True)


def _fewer_releases(
    old: Sequence[Archive], new: Sequence[Archive], targets: Sequence[ReleaseNumber]
) -> Iterator[Change]:
    before, after = (
        set.intersection(*(set(loading_releases(archive)) for archive in side))
        for side in (old, new)
    )
    dropped = before - after
    if dropped:
        left = f"loads on {releases_text(after)}" if after else "loads on no known release"
        message = f"the new file no longer loads on torch {releases_text(dropped)}; it {left}"
        yield _of_the_file("releases-dropped", message, not dropped.isdisjoint(targets))


def _of_the_file(kind: str, message: str, is_breaking: bool) -> Change:
    breaks = ALL_CALLERS if is_breaking else ()
    return Change(None, "", "", kind, is_breaking, message, breaks=breaks, names_its_place=True)


def comparison_lines(
    comparison: Comparison,
    paint: Callable[[str, str], str] = lambda style, text: inert(text),
    *,
    with_footer: bool = True,
) -> Iterator[str]:
    """What `treespec diff` prints. `paint` gives a text a style, and makes it inert."""
    changes = comparison.distinct_changes
    for change in changes[:_MOST_CHANGES]:
        verdict, place, message = change_words(change)
        style = "error" if change.breaking else "good"
        parts = [paint(style, verdict), place and paint("bold", place), inert(message)]
        yield ": ".join(filter(None, parts))
    if len(changes) > _MOST_CHANGES:
        yield f"... and {len(changes) - _MOST_CHANGES:,} more; --output-format json lists all"
    if not with_footer:
        return
    if all(change.kind == "releases-dropped" and not change.breaking for change in changes):
        compared = "signatures" if comparison.has_leaves else "structures"
        yield paint("good", f"The {compared} are the same.")
    for each in comparison.not_compared:
        yield f"{paint('warning', 'not compared')}: {inert(str(each))}"
    yield from _move_lines(comparison)


def _move_lines(comparison: Comparison) -> Iterator[str]:
    moves = comparison.moves
    if not moves:
        return
    yield ""
    yield f"{count(len(moves), 'flat leaf moves', 'flat leaves move')}:"
    ways = [f"{move.old_index} -> {move.new_index}" for move in moves[:_MOST_MOVES]]
    for way, move in zip(ways, moves, strict=False):
        yield f"  {way.ljust(max(map(len, ways)))}  {inert(move_place(move))}"
    if len(moves) > _MOST_MOVES:
        yield f"  ... and {len(moves) - _MOST_MOVES:,} more"


def comparison_record(comparison: Comparison) -> dict[str, Any]:
    """What `treespec diff` gives as JSON."""
    return {
        "changes": [_change_record(change) for change in comparison.changes],
        "moves": [
            {"spec": spec, "label": label, "old_index": old_index, "new_index": new_index}
            for spec, label, old_index, new_index, _ in comparison.moves
        ],
        "not_compared": [each._asdict() for each in comparison.not_compared],
    }


def _change_record(change: Change) -> dict[str, Any]:
    shared = [{"label": label, "axis": axis} for label, axis in change.shared_with]
    optional: dict[str, object] = {
        "breaks": change.breaks,
        "axis": change.axis,
        "witness": change.witness,
        "undecided": None if change.is_certain else True,
        "shared_with": shared or None,
    }
    return {
        "spec": change.spec,
        "key_path": change.key_path,
        "label": change.label,
        "kind": change.kind,
        "breaking": change.breaking,
        "message": change_words(change).message,
        **{key: value for key, value in optional.items() if value is not None},
    }


def change_report(comparison: Comparison, old: Sequence[Spec], new: Sequence[Spec]) -> Report:
    """An error for each breaking change, and a warning for what was not compared.

    They stand in the new file, or in the old one if only that is a text that a review can show.
    """
    is_in_old = _is_text(old[0]) and not _is_text(new[0])
    specs = old if is_in_old else new
    by_name = {spec.name: spec for spec in specs}
    report = Report(files=2, specs=len(old) + len(new))
    for change in comparison.distinct_changes:
        if change.breaking:
            spec = by_name.get(change.spec, specs[0])
            span = Span(0, 0) if change.nodes is None else _span(spec, change.nodes[not is_in_old])
            report.diagnostics.append(_diagnostic(spec, span, change, "error"))
    for each in comparison.not_compared:
        note = Change(None, "", "", "not-compared", False, f"not compared: {each}")
        report.diagnostics.append(_diagnostic(specs[0], Span(0, 0), note, "warning"))
    return report


def _is_text(spec: Spec) -> bool:
    return spec.document.member is None and bool(spec.document.text)


def _span(spec: Spec, index: int) -> Span:
    listed = spec.facts.listed
    if listed and listed.item_spans and spec.nodes[index] is LEAF:
        return listed.item_spans[spec.extents.leaves_before[index]]
    return spec.span(Site(index))


def _diagnostic(spec: Spec, span: Span, change: Change, severity: Severity) -> Diagnostic:
    document, words = spec.document, change_words(change)
    return Diagnostic(
        document.path,
        document.member,
        tree_name(change.spec, change.subject) or None,
        change.kind,
        severity,
        words.message if change.is_certain else f"{words.verdict}: {words.message}",
        None,
        change.key_path,
        *positions(document.lines, span),
        Details(span, None, change.place or None, (), (), None),
    )
