"""The text of a file's signatures, for the command and the editor alike."""

from collections.abc import Callable, Sequence

from treespec_lsp.contract.signature.printing import signature_lines, signatures
from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.records import references
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.inert import inert


def file_signature(
    specs: Sequence[LocatedSpec], project_of: Callable[[str], Project] | None
) -> list[str]:
    """The imports, then each program. Without `project_of`, no Python is read for the imports."""
    blocks = [_imports(specs, project_of)] if project_of else []
    blocks += map(signature_lines, signatures([spec.contract for spec in specs if spec.reading]))
    return [inert(line) for block in blocks if block for line in (*block, "")][:-1]


def _imports(specs: Sequence[LocatedSpec], project_of: Callable[[str], Project]) -> list[str]:
    if not any(any(references(spec, "type", "namedtuple")) for spec in specs):
        return []
    from treespec_lsp.analysis.needed_types import needed_types

    infos = [each.info for each in needed_types(specs, project_of)]
    modules = {info.name: info.registration and info.registration.module for info in infos}
    lines = sorted({f"import {module}" for module in modules.values() if module})
    return lines + [f"# Needs {name}." for name, module in modules.items() if not module]
