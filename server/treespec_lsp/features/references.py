"""Every place where the specs of a project use a name."""

import os
from collections.abc import Container, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import Config
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.dispatch import read_file
from treespec_lsp.selection.paths import FileSelector
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.text.lines import Span

MOST_REFERENCES = 1000


class Use(NamedTuple):
    """`span` counts in the document's text; `None` stands for a binary file as a whole."""

    document: Document
    span: Span | None


def documents_of(config: Config, unsaved: Container[Path]) -> Iterator[list[Document]]:
    """A file at a time, what `treespec check` would read in the project, but for those files
    that an editor holds."""
    for target in FileSelector(lambda folder: config).find([os.fspath(config.root)]):
        if Path(target.path) not in unsaved:
            yield list(read_file(target.path, named=False))


def uses_in(documents: list[Document], name: str) -> Iterator[Use]:
    """The uses in one file, in the order of its text. An archive counts once."""
    for document in documents:
        for spec in locate_specs(document):
            sites = chain.from_iterable(
                spec.sites(node, reference.at)
                for node in spec.notable_nodes
                for reference in node.references
                if reference.name == name
            )
            for site in sorted(sites, key=lambda site: site.node or 0):
                if document.member is not None:
                    yield Use(document, None)
                    return
                yield Use(document, spec.span(site))
