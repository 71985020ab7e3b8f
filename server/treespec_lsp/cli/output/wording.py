"""The words for a diagnostic's place and for an error, which commands and formats share."""

from treespec_lsp.diagnostics import Diagnostic, details_of


def place(diagnostic: Diagnostic) -> str:
    """`model.pt2 > model/models/model.json:1:8412`."""
    member = "" if diagnostic.member is None else f" > {diagnostic.member}"
    return f"{diagnostic.path}{member}:{diagnostic.start.line}:{diagnostic.start.column}"


def subject(diagnostic: Diagnostic) -> str:
    """` (in_spec, at batch)`, or as much of that as there is."""
    label = details_of(diagnostic).label
    if label and len(label) > 120:
        label = f"{label[:58]}...{label[-58:]}"
    parts = [part for part in (diagnostic.spec, label and f"at {label}") if part]
    return f" ({', '.join(parts)})" if parts else ""


def sentence(diagnostic: Diagnostic) -> str:
    """The message, for a format whose own place fields cannot point inside an archive."""
    inside = "" if diagnostic.member is None else f" [{place(diagnostic)}]"
    return f"{diagnostic.message}{subject(diagnostic)}{inside}"


def message_of(error: Exception) -> str:
    """Why a command could not do its job."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
