"""Whether the classes of pickled weights, such as tensor subclasses, can be imported."""

from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding
from treespec_lsp.text.lines import Span


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    if not (document.archive and document.is_archive):
        return
    pickles = [
        each for parts in document.archive.exported for each in parts.weight_pickles.values()
    ]
    names = dict.fromkeys(name for pickle in pickles for name in pickle.names)
    if not names:
        return
    from treespec_lsp.rules.framework.loading import resolve_pickled
    from treespec_lsp.rules.unimportable_name import RULE, import_failure

    # A package that is absent is one fault, however many of its names there are.
    reported = set()
    for name in names:
        package = name.module.partition(".")[0]
        if package in reported:
            continue
        if failure := import_failure(resolve_pickled(name, project).missing):
            reported.add(package)
            cause, hint = failure
            shown = quote(".".join(name), 160)
            message = f"cannot import {shown}, which a pickled weight holds: {cause}"
            yield Finding(RULE, Span(0, 0), message, hint)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
