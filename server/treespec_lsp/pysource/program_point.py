"""A place that a running script has got to, and which of its code may have run by then."""

import ast
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from treespec_lsp.pysource.scopes import Function
from treespec_lsp.pysource.source import PythonFile

Node = ast.alias | ast.expr
_LOOPS = ast.For | ast.AsyncFor | ast.While | ast.GeneratorExp


@dataclass
class ProgramPoint:
    """When `file` gets to `node`, which is a call or a name to import. Without one, its end."""

    file: PythonFile
    node: Node | None

    @cached_property
    def stack(self) -> dict[ast.AST | None, Node]:
        """Where each running function stands, as far as that is certain. `None` is the module."""
        scopes, node = self.file.scopes, self.node
        found: dict[ast.AST | None, Node] = {}
        while node is not None:
            function = scopes.function_around(node)
            # In a loop, later lines may have run too.
            is_in_loop = any(isinstance(outer, _LOOPS) for outer, _ in scopes.ancestors(node))
            if is_in_loop or function in found:
                break
            found[function] = node
            node = self._only_call_of(function)
        return found

    @property
    def runs_on_import(self) -> bool:
        """Whether importing the file is sure to get here."""
        top = self.stack.get(None)
        if top is None:
            return False
        return not any(isinstance(outer, ast.If) for outer, _ in self.file.scopes.ancestors(top))

    def may_have_run(self, node: Node) -> bool:
        condition = self._condition(node)
        return condition if isinstance(condition, bool) else condition in self._called

    def _only_call_of(self, function: ast.AST | None) -> ast.Call | None:
        """The call that runs the function's body at once, if nothing else names the function."""
        if not (isinstance(function, ast.FunctionDef) and self._is_called_by_name_only(function)):
            return None
        scopes = self.file.scopes
        mentions = scopes.mentions(function)
        if len(mentions) != 1 or scopes.results(function) is None:
            return None
        call = scopes.parents[mentions[0]]
        return call if isinstance(call, ast.Call) and call.func is mentions[0] else None

    def _condition(self, node: Node) -> bool | Function:
        """Whether `node` may have run, or the function whose call would make it so."""
        function = self.file.scopes.function_around(node)
        if self._is_later(node, function):
            return False
        # Code elsewhere may call any function of a module that has finished.
        if None not in self.stack or function in self.stack:
            return True
        if isinstance(function, Function) and self._is_called_by_name_only(function):
            return function
        return True

    @cached_property
    def _called(self) -> set[Function]:
        """The functions that may have been called."""
        scopes = self.file.scopes
        named_in: dict[bool | Function, list[Function]] = defaultdict(list)
        for node in scopes.parents:
            if isinstance(node, Function) and self._is_called_by_name_only(node):
                for mention in scopes.mentions(node):
                    named_in[self._condition(mention)].append(node)
        found = named_in.pop(True, [])
        for function in found:
            found += named_in.pop(function, ())
        return set(found)

    def _is_called_by_name_only(self, function: Function) -> bool:
        """A framework may call a method or a decorated function without naming it."""
        scopes = self.file.scopes
        return not function.decorator_list and scopes.scope_of(function) is scopes.tree

    def _is_later(self, node: Node, function: ast.AST | None) -> bool:
        running = (self.stack[scope] for scope in (None, function) if scope in self.stack)
        start = node.lineno, node.col_offset
        return node is self.node or any(
            start > (current.end_lineno, current.end_col_offset) for current in running
        )
