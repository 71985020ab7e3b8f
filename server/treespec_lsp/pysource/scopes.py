"""Which statement binds a name, and where a piece of code stands."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = ast.Module | ast.ClassDef | Function | ast.Lambda


class Scopes:
    """The names of one module. A comprehension's variables count as bound in the scope around it.

    Attributes:
        attributes: Each use of an attribute, by its name.
        reads: Each reading of a variable, by its name.
    """

    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parents: dict[ast.AST, ast.AST] = {}
        self.calls: list[ast.Call] = []
        self.classes: list[ast.ClassDef] = []
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)
        self.reads: dict[str, list[ast.Name]] = defaultdict(list)
        self._binders: dict[str, list[ast.AST]] = defaultdict(list)
        self._declarations: dict[str, list[ast.Global | ast.Nonlocal]] = defaultdict(list)
        self._bindings: dict[str, dict[Scope, list[ast.AST]]] = {}
        self._uses: dict[str, dict[ast.AST | None, list[ast.Name]]] = {}
        pending: list[ast.AST] = [tree]
        for node in pending:
            if type(node) is ast.Name:
                (self.reads if type(node.ctx) is ast.Load else self._binders)[node.id].append(node)
            elif type(node) is not ast.Constant:
                self._note(node)
                for child in ast.iter_child_nodes(node):
                    self.parents[child] = node
                    pending.append(child)

    def ancestors(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node around `node`, innermost first, with its child on the way."""
        while (parent := self.parents.get(node)) is not None:
            yield parent, node
            node = parent

    def scope_of(self, node: ast.AST) -> Scope:
        for parent, child in self.ancestors(node):
            if isinstance(parent, Function | ast.Lambda | ast.ClassDef):
                # Decorators, bases, defaults and annotations belong to the scope around.
                is_body = isinstance(child, ast.stmt) or child is parent.body
                if is_body or isinstance(node, ast.arg):
                    return parent
        return self.tree

    def function_around(self, node: ast.AST) -> Function | ast.Lambda | None:
        scope = self.scope_of(node)
        while isinstance(scope, ast.ClassDef):
            scope = self.scope_of(scope)
        return None if isinstance(scope, ast.Module) else scope

    def bindings(self, name: ast.Name) -> list[ast.AST]:
        """Every node that binds or deletes the variable that `name` means."""
        return self.bindings_at(name, name.id)

    def bindings_at(self, place: ast.AST, name: str) -> list[ast.AST]:
        by_scope = self._bindings_of(name)
        return next(
            (by_scope[scope] for scope in self._visible_from(place) if scope in by_scope), []
        )

    def bound_in(self, scope: Scope, name: str) -> list[ast.AST]:
        return self._bindings_of(name).get(scope, [])

    def uses(self, name: str, binding: ast.AST) -> list[ast.Name]:
        """The readings of the variable whose first binding is `binding`."""
        if name not in self._uses:
            uses = defaultdict(list)
            for each in self.reads.get(name, ()):
                uses[next(iter(self.bindings(each)), None)].append(each)
            self._uses[name] = uses
        return self._uses[name].get(binding, [])

    def qualname(self, node: ast.ClassDef | Function) -> str:
        match scope := self.scope_of(node):
            case ast.ClassDef():
                return f"{self.qualname(scope)}.{node.name}"
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return f"{self.qualname(scope)}.<locals>.{node.name}"
        return node.name

    def results(self, function: Function) -> list[ast.Return] | None:
        """The function's own `return` statements. `None` for a generator or a coroutine."""
        kinds = ast.Return | ast.Yield | ast.YieldFrom
        own = [
            node
            for node in ast.walk(function)
            if isinstance(node, kinds) and self.scope_of(node) is function
        ]
        found = [node for node in own if isinstance(node, ast.Return)]
        return found if len(found) == len(own) and isinstance(function, ast.FunctionDef) else None

    def mentions(self, function: Function) -> Sequence[ast.expr]:
        """Each place that may name the function."""
        is_method = isinstance(self.scope_of(function), ast.ClassDef)
        return (self.attributes if is_method else self.reads).get(function.name, [])

    @cached_property
    def words(self) -> set[str]:
        """Every variable and attribute that the code reads."""
        return {*self.reads, *self.attributes}

    def _visible_from(self, node: ast.AST) -> Iterator[Scope]:
        yield (scope := self.scope_of(node))
        while scope is not self.tree:
            scope = self.scope_of(scope)
            if not isinstance(scope, ast.ClassDef):
                yield scope

    def _bindings_of(self, name: str) -> dict[Scope, list[ast.AST]]:
        if name not in self._bindings:
            found: dict[Scope, list[ast.AST]] = defaultdict(list)
            for node in self._binders.get(name, ()):
                found[self.scope_of(node)].append(node)
            for statement in self._declarations.get(name, ()):
                own, *outer = self._visible_from(statement)
                owner = next((scope for scope in outer if scope in found), self.tree)
                moved = found.pop(own, [])
                found[self.tree if isinstance(statement, ast.Global) else owner] += moved
            self._bindings[name] = dict(found)
        return self._bindings[name]

    def _note(self, node: ast.AST) -> None:
        if type(node) is ast.Attribute:
            self.attributes[node.attr].append(node)
        elif type(node) is ast.Call:
            self.calls.append(node)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
        elif isinstance(node, ast.alias):
            self._binders[node.asname or node.name.partition(".")[0]].append(node)
        elif isinstance(node, ast.arg):
            self._binders[node.arg].append(node)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            for name in node.names:
                self._declarations[name].append(node)
        # Definitions, `except ... as`, and the captures of patterns.
        elif isinstance(bound := getattr(node, "name", None) or getattr(node, "rest", None), str):
            self._binders[bound].append(node)
            self.classes += [node] if isinstance(node, ast.ClassDef) else []


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c` and of `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", getattr(node, "id", "")))
