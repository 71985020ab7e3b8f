"""Reads the specs that `show`, `signature`, `diff` and other commands work on."""

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from json import detect_encoding

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands.options import (
    STDIN,
    config_lookup,
    is_piped,
    select_files,
)
from treespec_lsp.cli.output.full import describe
from treespec_lsp.cli.output.terminal import (
    CommandError,
    Palette,
    progress_hidden,
    with_progress,
    write_lines,
)
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.files.progress import working_on
from treespec_lsp.formats.common.records import Document
from treespec_lsp.remote.urls import Url
from treespec_lsp.selection.models import (
    ModelDocuments,
    ProjectDocument,
    ReadSpecs,
    UnusableFileError,
    model_documents,
    read_specs,
    select_model,
    sound_specs,
)
from treespec_lsp.selection.paths import FileSelector, SelectedFile

_MOST_SHOWN = 5


def add_spec_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spec", metavar="NAME", help="only this spec of a file, such as in_spec")


def read_inputs(
    options: argparse.Namespace, paths: Sequence[str], *, with_logs: bool = False
) -> ReadSpecs:
    """The specs of any files, sound or not. Raises `CommandError` unless there is at least one.

    With `with_logs`, a named file that holds no spec gives the structures that are printed in it.
    """
    files, all_exist = select_files(options, paths)
    documents = _documents(files, with_logs)
    with _explained():
        read = read_specs(documents, ", ".join(paths), spec_name=getattr(options, "spec", None))
    return read._replace(is_complete=read.is_complete and all_exist)


def read_valid_inputs(
    options: argparse.Namespace, path: str, *, keep_bare: bool = False
) -> ReadSpecs:
    """The sound specs of one model. An `export.json` stands for the models that it names."""
    if is_piped(path):
        files = select_files(options, [path])[0]
    else:
        files = select_model(FileSelector(config_lookup(options)), path)
    with _explained():
        found = model_documents(with_progress(files, "Reading"))
        name = getattr(options, "spec", None)
        return sound_specs(found, path, spec_name=name, keep_bare=keep_bare)


def read_own_specs(options: argparse.Namespace, path: str) -> ReadSpecs:
    """The sound specs that one file holds itself."""
    found = ModelDocuments(_documents(select_files(options, [path])[0], with_logs=False))
    with _explained():
        return sound_specs(found, path, spec_name=options.spec)


def print_faults(faults: Sequence[Diagnostic]) -> None:
    paint = Palette(sys.stderr)
    shown = faults[:_MOST_SHOWN]
    write_lines((line for fault in shown for line in describe(fault, paint)), sys.stderr)
    if len(faults) > len(shown):
        write_lines(["`treespec check` lists the other faults."], sys.stderr)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnusableFileError as error:
        print_faults(error.faults)
        raise CommandError(str(error)) from None


def _documents(files: Sequence[SelectedFile], with_logs: bool) -> list[ProjectDocument]:
    with collector_paused():
        return [
            ProjectDocument(document, file.project)
            for file in with_progress(files, "Reading")
            for document in (_documents_or_log(file) if with_logs else file.documents())
        ]


def read_log(path: str) -> str:
    """What may tell of an error in a file, or in `-`."""
    from treespec_lsp.logs.reading import read_excerpt

    if path == STDIN:
        with progress_hidden():  # Someone may be pasting.
            return read_excerpt(sys.stdin.buffer) if sys.stdin else ""
    if not (is_piped(path) or os.path.isfile(path)):
        raise CommandError(f"{path}: no such regular file; pass a stream as `-`")
    with open(path, "rb") as stream, working_on("Reading the log"):
        return read_excerpt(stream)


def _documents_or_log(file: SelectedFile) -> list[Document]:
    documents = list(file.documents())
    if not file.named or isinstance(file.path, Url) or not all(map(_holds_nothing, documents)):
        return documents
    from treespec_lsp.logs.reading import log_document, read_excerpt

    if file.data is None and not _may_be_log(file.path):
        return documents
    text = read_log(file.path) if file.data is None else read_excerpt(io.BytesIO(file.data))
    return [printed] if (printed := log_document(file.path, text)) else documents


def _may_be_log(path: str) -> bool:
    """A large checkpoint is refused by its first bytes."""
    with open(path, "rb") as stream:
        head = stream.read(256)
    return "\0" not in head.decode(detect_encoding(head), "replace")


def _holds_nothing(document: Document) -> bool:
    contents = document.contents
    return not contents.specs and all(each.kind == "no-spec" for each in contents.obstacles)
