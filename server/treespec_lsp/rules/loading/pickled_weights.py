"""Whether the classes of pickled weights, such as tensor subclasses, can be imported."""

from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding
from treespec_lsp.rules.unimportable_name import RULE, import_failure
from treespec_lsp.text.lines import Span


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    if not (document.archive and document.is_archive):
        return
    pickles = (
        each for parts in document.archive.exported for each in parts.weight_pickles.values()
    )
    reported = set()
    for module, qualname in dict.fromkeys(name for pickle in pickles for name in pickle.names):
        package = module.partition(".")[0]
        if package in reported:
            continue
        if module == "__main__" and project.config.entry is not None:
            found = project.types.resolve_in_entry(qualname)
        else:
            found = project.types.resolve(module, qualname)
        if failure := import_failure(found.missing):
            reported.add(package)
            name = quote(f"{module}.{qualname}", 160)
            message = f"cannot import {name}, which a pickled weight holds: {failure[0]}"
            yield Finding(RULE, Span(0, 0), message, failure[1])


CHECKS = [FileCheck(check_file, is_about_loading=True)]
