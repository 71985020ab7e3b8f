"""What the view says of a model that the settings list: how it stands against its baseline."""

from pathlib import Path
from typing import Literal

from attrs import frozen

from treespec_lsp.config import SettingsError
from treespec_lsp.contract.diff.wording import tally
from treespec_lsp.features.structure.one_spec import displayed
from treespec_lsp.project_cache.project import Project
from treespec_lsp.verification.verify import ModelVerdict, standing_of
from treespec_lsp.verification.wording import TITLES


@frozen
class Standing:
    """`uri` is that of the baseline, if there are changes to look at."""

    tone: Literal["good", "warning", "error"]
    verdict: str
    text: str
    uri: str | None = None


def baseline_standing(file: Path, project: Project) -> Standing | None:
    """`None` for a file that is not listed, or whose own problems say why it cannot be read."""
    try:
        result = standing_of(file, project)
    except SettingsError as error:
        return Standing("warning", TITLES[ModelVerdict.NOT_CHECKED], displayed(f"{error}."))
    if result is None:
        return None
    baseline, verdict = Path(result.model.baseline).resolve(), result.verdict
    changes = tally(result.since_baseline.comparison) if result.since_baseline else ""
    if verdict is ModelVerdict.OK:
        return Standing("good", "matches its baseline", displayed(f"As in {baseline.name}."))
    if changes:
        finding = f"{changes} since {baseline.name}"
    elif verdict is ModelVerdict.MISSING_BASELINE:
        finding = f"There is no {baseline.name}"
    elif verdict is ModelVerdict.DAMAGED_BASELINE:
        finding = f"{baseline.name} cannot be compared with it"
    else:
        finding = f"It no longer says the same as {baseline.name}"
    return Standing(
        "error" if verdict is ModelVerdict.BREAKING else "warning",
        TITLES[verdict],
        displayed(f"{finding}. `treespec verify` fails until the baseline is updated."),
        baseline.as_uri() if changes else None,
    )
