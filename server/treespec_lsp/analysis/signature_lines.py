"""The text of a file's signatures, for the command and the editor alike."""

from collections.abc import Callable, Sequence

from treespec_lsp.contract.signature.printing import signature_lines
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.programs import located_programs, programs_of
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.inert import inert


def file_signature(specs: Sequence[Spec], project_of: Callable[[str], Project] | None) -> list[str]:
    """The imports, then each program. Without `project_of`, no Python is read for the imports."""
    blocks = [_imports(specs, project_of)] if project_of else []
    blocks += map(signature_lines, programs_of(specs))
    return [inert(line) for block in blocks if block for line in (*block, "")][:-1]


def _imports(specs: Sequence[Spec], project_of: Callable[[str], Project]) -> list[str]:
    if not any(program.needs_python for program in located_programs(specs)):
        return []
    from treespec_lsp.analysis.needed_types import loading_needs

    needs = loading_needs(specs, project_of)
    pickled = (name for name in needs.sample_classes if name.module not in needs.imports)
    return [
        *(f"import {module}" for module in needs.imports),
        *needs.calls,
        *(f"# Needs {info.name}." for info in needs.unplaced),
        *(f"# Loading imports {'.'.join(name)}, for the sample inputs." for name in pickled),
    ]
