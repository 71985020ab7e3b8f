"""What a script may have imported and called by the time that one of its lines runs."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.pysource.imports import is_type_checking
from treespec_lsp.pysource.scopes import Function
from treespec_lsp.registrations.reach import HIDDEN_IMPORTERS, IMPORTERS, ScriptSoFar, imported_by

_Node = ast.alias | ast.expr
_LOOPS = ast.For | ast.AsyncFor | ast.While | ast.GeneratorExp


@dataclass
class Moment:
    """When a script gets to `node`, a call or a name to import. Without one, its end."""

    script: Script
    node: _Node | None

    @classmethod
    def of_need(cls, script: Script, load: ast.Call) -> "Moment":
        """When a load needs its types. A compiled package reads its specs at its first call."""
        loaded = script.values.value(load)
        if not (isinstance(loaded, Loaded) and loaded.is_compiled):
            return cls(script, load)
        calls = (it for it in script.scopes.calls if script.values.value(it.func) is loaded)
        return cls(script, min(calls, key=lambda it: (it.lineno, it.col_offset), default=None))

    @cached_property
    def stack(self) -> dict[ast.AST | None, _Node]:
        """Where each running function stands, as far as that is certain. `None` is the module."""
        scopes, node, found = self.script.scopes, self.node, dict[ast.AST | None, _Node]()
        while node and (function := scopes.function_around(node)) not in found:
            if any(isinstance(it, _LOOPS) for it, _ in scopes.ancestors(node)):
                break  # Later lines may have run too.
            found[function], node = node, None
            if isinstance(function, ast.FunctionDef) and self._is_plain(function):
                match scopes.mentions(function):
                    case [use] if isinstance(call := scopes.parents[use], ast.Call):
                        is_run = call.func is use and scopes.results(function) is not None
                        node = call if is_run else None
        return found

    def may_follow(self, node: _Node) -> bool:
        """Whether `node` may have run by now."""
        condition = self._condition(node)
        return condition if isinstance(condition, bool) else condition in self._called

    def loader(self) -> ScriptSoFar | None:
        """What has been imported or used, or `None` if there may be more."""
        script, scopes, values = self.script, self.script.scopes, self.script.values
        reads: list[Sequence[ast.expr]] = [*scopes.reads.values(), *scopes.attributes.values()]
        used = {
            name
            for use in chain(*reads)
            if not isinstance(scopes.parents[use], ast.Attribute)
            and (name := values.dotted(use))
            and (not name.startswith(("builtins.", "torch.")) or HIDDEN_IMPORTERS.fullmatch(name))
            and self.may_follow(use)
        }
        imported = self._imported()
        if imported is None or any(map(HIDDEN_IMPORTERS.fullmatch, used)) or self._has_conftest():
            return None
        if "sys.path" in map(values.dotted, scopes.attributes.get("path", ())):
            tops = {it.partition(".")[0] for it in imported} - {
                "",
                "torch",
                *sys.stdlib_module_names,
            }
            if not all(script.types.codebase.finder.find(each, script.path) for each in tops):
                return None
        # The script's own package, ".", is imported before it.
        uses, imports = self._absolute(used), self._absolute([".", *imported])
        return ScriptSoFar(None, uses, script.path, imports, frozenset(scopes.attributes))

    def _absolute(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self.script.absolute(it, self.script.path) for it in names} - {""}))

    def _imported(self) -> set[str] | None:
        script, found = self.script, set()
        for node in script.scopes.imports:
            origin = ""
            if isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (f"{node.module}." if node.module else "")
            found |= {origin + alias.name for alias in node.names if self.may_follow(alias)}
        for call in filter(self.may_follow, script.calls_of(*IMPORTERS)):
            if (names := imported_by(call, script.absolute(".", script.path))) is None:
                return None
            found.update(names)
        return found

    def _has_conftest(self) -> bool:
        """pytest runs each `conftest.py` above a test before the test."""
        path, root = self.script.path, self.script.types.root
        is_test = path.stem.startswith("test_") or path.stem.endswith("_test")
        folders = (it for it in path.parents if it.is_relative_to(root))
        return is_test and any((it / "conftest.py").is_file() for it in folders)

    def _condition(self, node: _Node) -> bool | Function:
        """Whether `node` may have run, or the function whose call would make it so."""
        function = self.script.scopes.function_around(node)
        if self._is_for_type_checkers(node) or self._is_later(node, function):
            return False
        # Code elsewhere may call any function of a module that has finished.
        if None not in self.stack or function in self.stack:
            return True
        return function if isinstance(function, Function) and self._is_plain(function) else True

    @cached_property
    def _called(self) -> set[Function]:
        """The functions that may have been called."""
        scopes, named_in = self.script.scopes, defaultdict[bool | Function, list[Function]](list)
        for function in (it for it in scopes.parents if isinstance(it, Function)):
            for use in scopes.mentions(function) if self._is_plain(function) else ():
                named_in[self._condition(use)].append(function)
        found = named_in.pop(True, [])
        for function in found:
            found += named_in.pop(function, ())
        return set(found)

    def _is_plain(self, function: Function) -> bool:
        """Only code that names it calls it. A framework may call a method or a decorated one."""
        scopes = self.script.scopes
        return not function.decorator_list and scopes.scope_of(function) is scopes.tree

    def _is_later(self, node: _Node, function: ast.AST | None) -> bool:
        ends = (self.stack[it] for it in (None, function) if it in self.stack)
        return node is self.node or any(
            (node.lineno, node.col_offset) > (it.end_lineno, it.end_col_offset) for it in ends
        )

    def _is_for_type_checkers(self, node: _Node) -> bool:
        return any(
            (isinstance(parent, ast.If) and is_type_checking(parent.test) and child in parent.body)
            or child in (getattr(parent, "annotation", None), getattr(parent, "returns", None))
            for parent, child in self.script.scopes.ancestors(node)
        )
