"""`diff`: whether the calls of an old program still work with a new one."""

from dataclasses import dataclass
from typing import Any, Literal

from treespec_lsp.analysis.change_report import compare_specs, comparison_lines
from treespec_lsp.api.reading import read_sound_model
from treespec_lsp.config import Config, StrPath
from treespec_lsp.contract.compare import Change
from treespec_lsp.contract.diff.wording import change_words


@dataclass(frozen=True)
class SignatureChange:
    """One change. The fields are those of the same names in the JSON of `treespec diff`."""

    spec: str | None
    label: str
    axis: int | None
    kind: str
    breaking: bool
    message: str


class SignatureDiff(str):
    """The text that `treespec diff` prints, with its findings as attributes.

    It is a `str` because pytest cuts any other message of an assertion short.

    Attributes:
        breaking: Whether some change is breaking, or possibly so.
        not_compared: What one of the files does not record, in words.
    """

    breaking: bool
    changes: tuple[SignatureChange, ...]
    not_compared: tuple[str, ...]

    def __repr__(self) -> str:
        return str(self)


def diff(
    old: StrPath,
    new: StrPath,
    *,
    caller: Literal["python", "flat"] | None = None,
    config: Config | dict[str, Any] | None = None,
) -> SignatureDiff:
    """Compare two models or stored signatures, as `treespec diff` does.

    Args:
        caller: Whom to judge for; by default a change is breaking if it breaks anyone.
        config: The settings, as for `check`.

    Raises:
        ValueError: A file has no signature or is damaged, or the two cannot be paired.
        OSError: A file cannot be read.
    """
    if caller not in (None, "python", "flat"):
        raise ValueError(f"caller is 'python', 'flat' or None, not {caller!r}")
    before, after = read_sound_model(old, config), read_sound_model(new, config)
    if after.absent_models:
        raise FileNotFoundError(f"{after.absent_models[0]}, which the export names, is not there")
    project = after.projects[after.specs[0].document.path]
    comparison = compare_specs(before.specs, after.specs, project, caller=caller)
    result = SignatureDiff("\n".join(comparison_lines(comparison)))
    result.breaking = comparison.is_breaking
    result.changes = tuple(map(_public, comparison.distinct_changes))
    result.not_compared = tuple(map(str, comparison.not_compared))
    return result


def _public(change: Change) -> SignatureChange:
    message = change_words(change).message
    return SignatureChange(
        change.spec, change.label, change.axis, change.kind, change.breaking, message
    )
