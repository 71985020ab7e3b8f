"""Actions on a spec: format it, convert it, apply its safe fixes, or copy it as Python."""

from collections.abc import Iterator
from functools import partial

from treespec_core._internal import COLUMNS, LEAF, Dialect, Kind, Node, draw, lay_out
from treespec_lsp.analysis.analyse import Analysis
from treespec_lsp.analysis.convert import ConversionError, convert
from treespec_lsp.analysis.fixes import fixed_text
from treespec_lsp.diagnostics import details_of
from treespec_lsp.features.actions.changes import Action, Impossible
from treespec_lsp.formats.buffers import read_buffer
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import references
from treespec_lsp.specs.formatting import FormatError, format_spec
from treespec_lsp.specs.located import LocatedSpec, with_text
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.specs.spots import spec_at
from treespec_lsp.text.edits import FileEdit, difference
from treespec_lsp.text.lines import Span

# Editors ask for actions at every move of the cursor, so only this much is worked out unasked.
MOST_EAGER_NODES = 5000


class _EllipsisKind(Kind):
    def draw(self, node: Node, children: object) -> str:
        return "..."


_ELLIPSIS = Node(_EllipsisKind(None, "leaf"), 0)


def rewrites(
    analysis: Analysis, within: Span, project: Project, *, has_clipboard: bool = True
) -> Iterator[Action]:
    is_costly = sum(len(spec.nodes) for spec in analysis.specs) > MOST_EAGER_NODES
    if any(edit.is_safe for each in analysis.diagnostics for edit in details_of(each).edits):
        fix_all = partial(_fixed, analysis, project)
        yield Action("Apply all safe fixes", "fix-all", fix_all, is_costly=is_costly)
    if analysis.document.is_bare:
        yield from _file_rewrites(analysis, project, is_costly=is_costly)
    spec = spec_at(analysis.specs, within.start)
    if spec is None or not spec.has_valid_shape:
        return
    selected = _selected_node(spec, within)
    is_costly = selected.end - selected.index > MOST_EAGER_NODES
    copy = partial(python_structure, selected)
    # The clipboard can only be given a text that is sent along with the action.
    verb = "Copy" if has_clipboard and not is_costly else "Show"
    yield Action(f"{verb} as Python structure", "copy", copy, is_costly=is_costly)


def _file_rewrites(analysis: Analysis, project: Project, *, is_costly: bool) -> Iterator[Action]:
    """These are offered even where they cannot work, so that choosing one gives the reason."""
    spec = with_text(analysis.specs)[0]
    title = "Format: one node a line"
    yield Action(title, "format", partial(formatted, spec), is_costly=is_costly)
    title = "Format: on one line, as the producer writes it"
    yield Action(title, "format", partial(formatted, spec, compact=True), is_costly=is_costly)
    other: Dialect = "native" if spec.dialect == "torch" else "torch"
    reads_python = other == "torch" and any(references(spec, "type"))
    effect = partial(_converted, analysis, other, project)
    title = f"Convert to the {other} dialect"
    yield Action(title, "convert", effect, is_costly=is_costly or reads_python)


def formatted(spec: LocatedSpec, *, compact: bool = False) -> FileEdit:
    """What `treespec format` would do to the bare `spec`."""
    try:
        return FileEdit(difference(spec.document.text, format_spec(spec, compact=compact)))
    except FormatError as error:
        raise Impossible(f"cannot format the treespec: {error}") from None


def python_structure(ref: NodeRef) -> str:
    """A subtree as the Python that builds it, with `...` for each leaf."""
    nodes = ref.spec.nodes[ref.index : ref.end]
    return lay_out(draw([_ELLIPSIS if node is LEAF else node for node in nodes]), COLUMNS)


def _converted(analysis: Analysis, dialect: Dialect, project: Project) -> FileEdit:
    """The same tree in `dialect`, on one line only if it is on one now."""
    spec, old = with_text(analysis.specs)[0], analysis.document.text
    if not spec.is_valid or spec.json.errors:
        reasons = (each.message for each in analysis.diagnostics if not details_of(each).type_name)
        raise Impossible(f"cannot convert the treespec: {next(reasons, 'it is not valid')}")
    try:
        text = convert(spec, dialect, project)
        if "\n" in old.strip():
            text = format_spec(with_text(locate_specs(read_buffer("", text, is_spec=True)[0]))[0])
    except (ConversionError, FormatError) as error:
        raise Impossible(f"cannot convert the treespec: {error}") from None
    return FileEdit(difference(old, text.replace("\n", "\r\n") if "\r\n" in old else text))


def _fixed(analysis: Analysis, project: Project) -> FileEdit:
    return FileEdit(difference(analysis.document.text, fixed_text(analysis.document, project)[0]))


def _selected_node(spec: LocatedSpec, within: Span) -> NodeRef:
    """The smallest node around a selection; with no selection, the root."""
    first, last = spec.node_at(within.start), spec.node_at(within.end - 1)
    if within.start == within.end or first is None or last is None:
        return NodeRef(spec)
    ref = NodeRef(spec, first)
    while ref.end <= last and ref.parent:
        ref = ref.parent
    return ref
