"""Reads the specs that `show`, `diff` and `convert` work on."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from json import detect_encoding
from typing import NamedTuple

from treespec_lsp.analysis.analyse import analyse, collector_paused
from treespec_lsp.cli.commands.options import is_piped, read_piped, select_files
from treespec_lsp.cli.output.full import describe
from treespec_lsp.cli.output.terminal import CommandError, Palette, write_lines
from treespec_lsp.contract.program import Program
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.formats.common.records import MAX_TEXT_BYTES, Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.selection.paths import SelectedFile
from treespec_lsp.specs.programs import programs_of
from treespec_lsp.specs.spec import Spec

_MOST_SHOWN = 5


class Inputs(NamedTuple):
    """The specs that have a root node, and what is wrong with the files, types aside.

    Attributes:
        projects: The project of each file, by its path.
        is_complete: Whether every file was read, and no node of a spec had to be guessed.
    """

    specs: list[Spec]
    faults: list[Diagnostic]
    projects: dict[str, Project]
    is_complete: bool

    @property
    def programs(self) -> list[Program]:
        return programs_of(self.specs)

    def print_faults(self) -> None:
        paint = Palette(sys.stderr)
        shown = self.faults[:_MOST_SHOWN]
        write_lines((line for fault in shown for line in describe(fault, paint)), sys.stderr)
        if len(self.faults) > len(shown):
            write_lines(["`treespec check` lists the other faults."], sys.stderr)


def add_spec_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spec", metavar="NAME", help="only this spec of a file, such as in_spec")


def read_inputs(
    options: argparse.Namespace,
    paths: Sequence[str],
    *,
    keep_bare: bool = False,
    with_logs: bool = False,
) -> Inputs:
    """Raises `CommandError` unless there is at least one spec.

    Honours `--spec`, but with `keep_bare` a file that is one spec counts under any name.
    With `with_logs`, a named file that holds no spec gives the structures that are printed in it.
    """
    targets, is_complete = select_files(options, paths)
    specs: list[Spec] = []
    faults: list[Diagnostic] = []
    projects = {target.path: target.project for target in targets}
    with_all_rules = {it: Project(replace(it.config, rules={})) for it in set(projects.values())}
    with collector_paused():
        for target in targets:
            for document in _documents_or_log(target) if with_logs else target.documents():
                analysis = analyse(document, with_all_rules[target.project], with_types=False)
                specs += analysis.specs
                faults += analysis.diagnostics
                is_complete &= document.is_fully_read
    if options.spec is not None and specs:
        names = ", ".join(spec.name or "one spec without a name" for spec in specs)
        wanted = (options.spec, None) if keep_bare else (options.spec,)
        specs = [spec for spec in specs if spec.name in wanted]
        faults = [fault for fault in faults if fault.spec in (options.spec, None)]
        if not specs:
            raise CommandError(f"{paths[0]} has no spec named {options.spec!r}; it has {names}")
    is_complete &= all(spec.has_valid_shape for spec in specs)
    inputs = Inputs([spec for spec in specs if spec.has_tree], faults, projects, is_complete)
    if not inputs.specs:
        inputs.print_faults()
        raise CommandError(f"no treespec could be read from {', '.join(paths)}")
    return inputs


def read_valid_inputs(options: argparse.Namespace, path: str, *, keep_bare: bool = False) -> Inputs:
    """As `read_inputs`, for work whose result would mislead if any node were in doubt."""
    inputs = read_inputs(options, [path], keep_bare=keep_bare)
    if not (inputs.is_complete and all(spec.is_valid for spec in inputs.specs)):
        inputs.print_faults()
        raise CommandError(f"{path} has faults that have to be fixed first")
    # One step of a checkpoint has a file for each of its items.
    items = {spec.name for spec in inputs.specs if spec.notation == "orbax"}
    if len({spec.document.path for spec in inputs.specs}) > max(len(items), 1):
        raise CommandError(f"{path} holds several files with specs; name one of them")
    return inputs


def read_log(path: str) -> str:
    """The text of a file, or of `-`."""
    if is_piped(path):
        data = read_piped(path)
    elif not os.path.isfile(path):
        raise CommandError(f"{path}: no such regular file; pass a stream as `-`")
    elif os.path.getsize(path) > MAX_TEXT_BYTES:
        raise CommandError(f"{path} is larger than {MAX_TEXT_BYTES >> 20} MiB; cut the error out")
    else:
        with open(path, "rb") as stream:
            data = stream.read()
    return _decoded(data)


def _documents_or_log(target: SelectedFile) -> list[Document]:
    documents = list(target.documents())
    if not target.named or not all(map(_holds_nothing, documents)):
        return documents
    from treespec_lsp.logs.reading import log_document

    if target.data is None and not _may_be_log(target.path):
        return documents
    text = read_log(target.path) if target.data is None else _decoded(target.data)
    return [printed] if (printed := log_document(target.path, text)) else documents


def _may_be_log(path: str) -> bool:
    """A large checkpoint is refused by its first bytes."""
    with open(path, "rb") as stream:
        return "\0" not in _decoded(stream.read(256)) and os.path.getsize(path) <= MAX_TEXT_BYTES


def _holds_nothing(document: Document) -> bool:
    contents = document.contents
    return not contents.specs and all(each.kind == "no-spec" for each in contents.obstacles)


def _decoded(data: bytes) -> str:
    return data.decode(detect_encoding(data), "replace")
