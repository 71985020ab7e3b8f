"""`treespec convert`."""

import argparse
import os

from treespec_core import treespec_dumps
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_sound_specs
from treespec_lsp.cli.output.terminal import FINE, CommandError, write
from treespec_lsp.files.atomic import write_atomically
from treespec_lsp.rules.framework.records import references
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.workspace.targets import TargetFinder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="any file with a spec in it, or -")
    parser.add_argument("--to", required=True, choices=("native", "torch"), help="the dialect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of printing")
    add_spec_choice(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    spec, *others = read_sound_specs(options, options.path)
    if others:
        names = ", ".join(each.name or "" for each in (spec, *others))
        raise CommandError(f"{options.path} has several specs; choose with --spec from {names}")
    if options.to == "torch" and spec.dialect != "torch":
        _refuse_own_codecs(spec, options)
    try:
        text = treespec_dumps(spec.tree, dialect=options.to)
    except (TypeError, ValueError) as error:
        raise CommandError(f"{options.path}: {error}") from None
    if options.output in (None, shared.STDIN, "/dev/stdout"):
        write(f"{text}\n")
        return FINE
    try:
        if not spec.document.is_bare and _is_same_file(options.output, options.path):
            raise CommandError(f"{options.output} holds more than this spec; write to another file")
        write_atomically(options.output, text.encode())
    except OSError as error:
        raise CommandError(f"{options.output}: cannot write: {error.strerror}") from None
    return FINE


def _refuse_own_codecs(spec: LocatedSpec, options: argparse.Namespace) -> None:
    """We write a custom context as torch does by default, which such a type would misread."""
    project = TargetFinder(shared.config_lookup(options)).project_of(spec.document.path)
    for node, reference in references(spec, "type"):
        registration = project.types.lookup(reference.name, "torch").registration
        if registration and registration.layout == "custom":
            raise CommandError(
                f"{options.path}: cannot convert {reference.name} at "
                f"{spec.key_path(spec.indices(node)[0]) or 'the root'}: torch stores its context "
                "with the type's own to_dumpable_context, so dump it from Python"
            )


def _is_same_file(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
