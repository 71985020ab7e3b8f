"""Whether a class of the workspace has a subclass there."""

import ast
from collections.abc import Iterator

from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.registrations import resolve
from treespec_lsp.registrations.records import ClassInfo
from treespec_lsp.registrations.scan import search

_MOST_FILES = 200


def may_have_subclass(codebase: Codebase, cls: ClassInfo, asking: PythonFile | None) -> bool:
    """Follows the class through its aliases, and resolves each base that has one of their names.

    Args:
        asking: A file to look in even if it is excluded from the workspace.
    """
    names, files_read = [cls.name], 0
    for name in names:
        files = list(codebase.scan(search.has_word_in_code, as_bytes(name)))
        files_read += len(files)
        if files_read > _MOST_FILES:
            return True
        for file in filter(None, [asking, *files]):
            for dotted in _bases_named(file, name):
                base = codebase.result(resolve.class_seen_from, file.path, dotted)
                if base is None or base.identity == cls.identity:
                    return True
            names += [alias for alias in dict.fromkeys(_aliases(file, name)) if alias not in names]
    return False


def _bases_named(file: PythonFile, name: str) -> Iterator[str]:
    for definition in file.scopes.classes:
        for base in definition.bases:
            plain = base.value if isinstance(base, ast.Subscript) else base
            if last_name(plain) == name:
                yield ast.unparse(plain)


def _aliases(file: PythonFile, name: str) -> Iterator[str]:
    """The other names that `import ... as` and assignments give to something called `name`."""
    scopes = file.scopes
    for statement in scopes.imports:
        yield from (each.asname for each in statement.names if each.name == name and each.asname)
    for use in (*scopes.reads.get(name, ()), *scopes.attributes.get(name, ())):
        match scopes.parents[use]:
            case ast.Assign(targets=targets):
                yield from filter(None, map(last_name, targets))
            case ast.AnnAssign(target=target, value=value) if value is use:
                yield last_name(target)
