"""Picks the files of an installed package that may register a class or an operator."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.registrations.scan import search

InstalledFile = tuple[str, Path]
"""With the name of its module."""

# Helpers are looked for in so many of the files that have the word.
_MOST_SEARCHED_FOR_HELPERS = 40
_TORCH_FUNCTIONS = (b"register_pytree_node", b"custom_op", b".define(")


class LikeliestFiles(NamedTuple):
    """Those that define the class, and those that name it and call a function of torch's."""

    defining: tuple[InstalledFile, ...]
    calling_torch: tuple[InstalledFile, ...]


def likeliest_files(reader: Reader, package: str, word: bytes) -> LikeliestFiles:
    defining, calling = [], []
    for file, name in reader.package_files(package).items():
        if word not in file.data:
            continue
        if search.defines(file, word):
            defining.append((name, file.path))
        has_call = any(function in file.data for function in _TORCH_FUNCTIONS)
        if has_call and search.may_register(file, word):
            calling.append((name, file.path))
    return LikeliestFiles(tuple(defining), tuple(calling))


def files_using_helpers(
    reader: Reader, package: str, word: bytes
) -> tuple[tuple[InstalledFile, ...], search.Words]:
    """The files that seem to pass `word` to a helper of the package's own, and those helpers."""
    names = reader.package_files(package)
    naming = [file for file in names if search.has_word(file, word)]
    nearby = naming[:_MOST_SEARCHED_FOR_HELPERS]
    nearby += [file for file in names if search.names_a_registry(file) or names[file] == package]
    helpers = search.select(_FileList(nearby), with_outputs=False).helpers
    found = (file for file in naming if search.seems_to_register(file, word, helpers))
    return tuple((names[file], file.path) for file in found), helpers


class _FileList(NamedTuple):
    files: list[PythonFile]

    def scan(self, test: Callable[..., Any], *args: Hashable) -> dict[PythonFile, Any]:
        return {file: result for file in self.files if (result := test(file, *args))}

    def scan_up_to(
        self, most: int, test: Callable[..., Any], *args: Hashable
    ) -> dict[PythonFile, Any]:
        return self.scan(test, *args)
