"""The classes in a model's trees, and the code that registers them.

A name becomes code only if the project's or a library's own Python has it.
"""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from treespec_core._internal import Node, UnresolvedRecord, UnresolvedTuple, WireNode
from treespec_lsp.analysis.needed_types import LoadingNeeds, loading_needs
from treespec_lsp.example.code import Preamble, comment, is_dotted_name, literal
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations.records import ClassInfo
from treespec_lsp.specs.programs import located_programs
from treespec_lsp.specs.spec import Spec

_BUILT_FROM_FIELDS = ("dataclass", "namedtuple", "model-output")
_INSTALLED = {"site-packages", "dist-packages"}


class Classes:
    """What is known of the types and operators that the `specs` of one file name."""

    def __init__(self, specs: Sequence[Spec], project: Project, preamble: Preamble) -> None:
        self._preamble = preamble
        self._needs = LoadingNeeds([], [], {}, [], [], [])
        if any(program.needs_python for program in located_programs(specs)):
            self._needs = loading_needs(specs, lambda _: project)
        self._infos = {each.info.name: each.info for each in self._needs.types}
        for module in filter(is_dotted_name, self._needs.imports):
            preamble.import_module(module)
        for info in self._infos.values():
            if info.cls:
                preamble.reserve(info.cls.module)

    def fields(self, node: Node) -> Sequence[str] | None:
        """The attribute that holds each child, if the node's class is built from its fields."""
        names, cls = node.kind.names(node), self._class_of(node)
        if names is None or not node.kind.is_custom:
            return None
        if cls is None:
            # Only a dataclass and a namedtuple have such a context in torch.
            has_fields = isinstance(node.kind, UnresolvedRecord | UnresolvedTuple)
            is_of_torch = isinstance(node, WireNode) and node.dialect == "torch"
            return names if has_fields and is_of_torch else None
        if cls.kind not in _BUILT_FROM_FIELDS:
            return None
        is_current = cls.fields is None or {field.name for field in cls.fields} >= set(names)
        return names if is_current else None

    def constructor(self, node: Node) -> str | None:
        """The name of the class, if calling it with the node's `fields` gives such a node."""
        cls, info = self._class_of(node), self._infos.get(node.kind.type)
        if cls is None or info is None or info.registration is None or self.fields(node) is None:
            return None
        is_importable = is_dotted_name(cls.dotted) and cls.module != "__main__"
        if not is_importable or info.registration.layout not in _BUILT_FROM_FIELDS:
            return None
        self._preamble.import_module(cls.module)
        return cls.dotted

    def registration_lines(self) -> list[str]:
        """What has to run after the imports. What we cannot write is named in a comment."""
        lines = [
            code if _is_plain_call(code) else comment(f"Call this first: {code}")
            for code in self._needs.calls
        ]
        unplaced = [info.name for info in self._needs.unplaced]
        unplaced += [module for module in self._needs.imports if not is_dotted_name(module)]
        return lines + [comment(f"Import what provides {name} first.") for name in unplaced]

    def path_lines(self, working_folder: Path) -> list[str]:
        """Puts the project's source folders on the path, unless the script runs in them."""
        lines = []
        for root in dict.fromkeys(self._source_roots()):
            if root != working_folder:
                is_below = root.is_relative_to(working_folder)
                shown = root.relative_to(working_folder) if is_below else root
                lines.append(f"sys.path.insert(0, {literal(shown.as_posix())})")
        return ["import sys", "", *lines] if lines else []

    def _source_roots(self) -> Iterator[Path]:
        for info in (*self._infos.values(), *self._needs.operators):
            found = info.registration
            if found and found.place and found.module:
                path = Path(found.place.path)
                depth = found.module.count(".") + (path.stem == "__init__")
                if _INSTALLED.isdisjoint(path.parts) and depth < len(path.parents):
                    yield path.parents[depth]

    def _class_of(self, node: Node) -> ClassInfo | None:
        info = self._infos.get(node.kind.type)
        return info.registration.cls if info and info.registration else None


def _is_plain_call(code: str) -> bool:
    """Whether it calls a dotted name, with only dotted names for arguments."""
    try:
        node = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError):
        return False
    if not isinstance(node, ast.Call) or node.keywords or ast.unparse(node) != code:
        return False
    return all(is_dotted_name(ast.unparse(part)) for part in (node.func, *node.args))
