"""`treespec verify`."""

import argparse
import contextlib
import json
import sys
from pathlib import Path

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.output import verification as output
from treespec_lsp.cli.output.signature_file import stored_text, write_signature
from treespec_lsp.cli.output.terminal import (
    FAILED,
    FAULTS,
    FINE,
    CommandError,
    Palette,
    with_progress,
)
from treespec_lsp.config import Config
from treespec_lsp.selection.commit import GitError
from treespec_lsp.selection.paths import FileSelector
from treespec_lsp.settings import suggest
from treespec_lsp.specs.programs import programs_of
from treespec_lsp.verification.earlier import EarlierBaselines
from treespec_lsp.verification.listed import (
    OWN_SETTINGS,
    ListedModel,
    listed_models,
    suggested_tables,
)
from treespec_lsp.verification.verify import ModelVerdict, Verification, verify

_FORMATS = ("full", "json", "markdown", "github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="models of the `models` setting; default: all"
    )
    parser.add_argument(
        "--update", action="store_true", help="write the baselines, and so accept every change"
    )
    parser.add_argument(
        "--against",
        metavar="REF",
        help="also report the changes since the baselines of this git commit; they fail nothing",
    )
    shared.add_output_format(parser, _FORMATS)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    config = shared.config_lookup(options)(Path.cwd())
    models = _chosen_models(options, config)
    try:
        earlier = None if options.against is None else EarlierBaselines(options.against, config)
        results = _verify_each(models, earlier)
    except GitError as error:
        raise CommandError(f"--against: {error}") from None
    if options.update:
        for result in results:
            _update(result)
    removed = []
    if earlier is not None and not options.names:
        removed = [name for name in earlier.models if name not in (config.models or {})]
    run = output.Run(results, options.against, removed)
    output.render(run, options.output_format, Palette(sys.stdout, options.color))
    if options.output_format in ("full", "github"):
        output.print_summary(run, Palette(sys.stderr, options.color))
    if any(result.verdict is ModelVerdict.NOT_CHECKED for result in results):
        return FAILED
    return FINE if all(result.verdict.is_fine for result in results) else FAULTS


def _chosen_models(options: argparse.Namespace, config: Config) -> list[ListedModel]:
    flags = [name for name in OWN_SETTINGS if getattr(options, name) is not None]
    models = {model.name: model for model in listed_models(config, flags)}
    if not models:
        file = "treespec.toml" if Path(config.root, "treespec.toml").is_file() else "pyproject.toml"
        message = f"no models are listed; add lines like these to {file}:"
        raise CommandError("\n".join([message, *suggested_tables(config)]))
    for name in options.names:
        if name not in models:
            raise CommandError(f"no model is listed as {name!r}; {suggest(name, list(models))}")
    return [models[name] for name in dict.fromkeys(options.names or models)]


def _verify_each(models: list[ListedModel], earlier: EarlierBaselines | None) -> list[Verification]:
    """Models with the same settings share a selector, and so what it has read of Python."""
    selectors = {id(model.config): FileSelector.with_config(model.config) for model in models}
    with collector_paused():
        return [
            verify(model, selectors[id(model.config)], earlier)
            for model in with_progress(models, "Verifying")
        ]


def _update(result: Verification) -> None:
    if not result.loads:
        return
    baseline = Path(result.model.baseline)
    try:
        text = stored_text(programs_of(result.specs), result.model.path)
        if _holds(baseline, text):
            return
        baseline.parent.mkdir(parents=True, exist_ok=True)
        write_signature(str(baseline), text)
    except (CommandError, OSError) as error:
        result.verdict, result.cause = ModelVerdict.NOT_CHECKED, error
    else:
        result.verdict, result.cause, result.baseline_faults = ModelVerdict.UPDATED, None, ()


def _holds(baseline: Path, text: str) -> bool:
    """A baseline that a formatter or git has only laid out differently is left alone."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        return bool(json.loads(baseline.read_bytes()) == json.loads(text))
    return False
