"""What a module imports and uses, as one list in the order of its text.

A whole program is followed through these lists, and so is a script up to one of its lines.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from treespec_lsp.pysource.imports import absolute_name, imported_name, is_type_checking
from treespec_lsp.pysource.scopes import Function, Scopes
from treespec_lsp.pysource.source import PythonFile

_IMPORTING_FUNCTIONS = ("importlib.import_module", "builtins.__import__")
_MOST_ALIASES = 8

StepKind = Literal["import", "computed-import", "use", "variable", "attribute", "decoration"]


class Step(NamedTuple):
    """One thing that running code does. Annotations and `if TYPE_CHECKING` have none.

    Attributes:
        kind: What is done with `name`:
            "import": it is imported. `from a import b` is "a.b".
            "computed-import": something is imported whose name is not a literal.
            "use": it is read through an import, or is built in. It is a full dotted name.
            "variable": it is read, and its first part is one of the module's own variables.
            "attribute": it is read as an attribute of anything.
            "decoration": the function `node` is passed to a method, as in `@app.get("/")`. If the
                method's owner is imported, `name` is that owner.
        functions: The functions that it is in, outermost first.
        needs_main: It is under `if __name__ == "__main__"`.
    """

    kind: StepKind
    name: str
    node: ast.alias | ast.expr | Function
    functions: tuple[Function, ...] = ()
    needs_main: bool = False


def steps_of(file: PythonFile, package: str) -> list[Step]:
    """`package` is the one that the file's relative imports start from."""
    return file.derived(_list_steps, package)


def steps_in(file: PythonFile, package: str, function: Function | None) -> list[Step]:
    """Those of a function with its inner functions, or for `None` those outside all functions."""
    return file.derived(_steps_by_function, package).get(function, [])


def _steps_by_function(file: PythonFile, package: str) -> dict[Function | None, list[Step]]:
    found: dict[Function | None, list[Step]] = defaultdict(list)
    for step in steps_of(file, package):
        for function in step.functions or [None]:
            found[function].append(step)
    return found


def _list_steps(file: PythonFile, package: str) -> list[Step]:
    names, steps = _Names(file.scopes, package), []
    pending: list[tuple[ast.AST, tuple[Function, ...], bool]] = [(file.scopes.tree, (), False)]
    while pending:
        node, functions, needs_main = pending.pop()
        for kind, name, place in names.steps_at(node):
            steps.append(Step(kind, name, place, functions, needs_main))
        children: list[tuple[ast.AST, tuple[Function, ...], bool]] = []
        for child in _children_that_run(node):
            if isinstance(node, Function) and isinstance(child, ast.stmt):
                children.append((child, (*functions, node), needs_main))
            elif isinstance(node, ast.If) and _is_main_test(node.test) and child in node.body:
                children.append((child, functions, True))
            else:
                children.append((child, functions, needs_main))
        pending += reversed(children)
    return steps


def _children_that_run(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
            return [*node.decorator_list, *defaults, *node.body]
        case ast.AnnAssign():
            return [node.value] if node.value else []
        case ast.If(test=test) if is_type_checking(test) or _is_constant_false(test):
            return [*node.orelse]
    return list(ast.iter_child_nodes(node))


def _is_constant_false(test: ast.expr) -> bool:
    return isinstance(test, ast.Constant) and not test.value


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False


_StepAt = tuple[StepKind, str, ast.alias | ast.expr | Function]


class _Names:
    """Resolves the names in one module."""

    def __init__(self, scopes: Scopes, package: str) -> None:
        self._scopes = scopes
        self._package = package
        self._star_modules = [
            imported_name(statement, alias, package).removesuffix(".*")
            for statement in scopes.imports
            for alias in statement.names
            if alias.name == "*"
        ]

    def steps_at(self, node: ast.AST) -> Iterator[_StepAt]:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    yield "import", imported_name(node, alias, self._package), alias
            case ast.Attribute():
                yield "attribute", node.attr, node
            case ast.Name(ctx=ast.Load()):
                yield from self._reading(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                for decorator in node.decorator_list:
                    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                    if isinstance(callee, ast.Attribute):
                        yield "decoration", next(iter(self._imported_as(callee.value)), ""), node

    def _reading(self, variable: ast.Name) -> Iterator[_StepAt]:
        """The steps of a variable with all the attributes that follow it."""
        scopes, names = self._scopes, [variable.id]
        node: ast.expr = variable
        while isinstance(parent := scopes.parents[node], ast.Attribute):
            names.append(parent.attr)
            node = parent
        for dotted in self._imported_as(node):
            if dotted not in _IMPORTING_FUNCTIONS:
                yield "use", dotted, node
            elif isinstance(parent, ast.Call) and (literals := self._imported_by(parent)):
                yield from (("import", name, parent) for name in literals)
            else:
                yield "computed-import", "", node
        bindings = scopes.bindings(variable)
        is_global = bindings is scopes.bound_in(scopes.tree, variable.id)
        if is_global and not all(isinstance(binding, ast.alias) for binding in bindings):
            yield "variable", ".".join(names), node

    def _imported_as(self, node: ast.expr, aliases_left: int = _MOST_ALIASES) -> list[str]:
        """The imported or built-in names that an expression such as `a.b.c` may stand for."""
        attributes = ""
        while isinstance(node, ast.Attribute):
            attributes = f".{node.attr}{attributes}"
            node = node.value
        if not isinstance(node, ast.Name):
            return []
        bindings = self._scopes.bindings(node)
        if not bindings:
            modules = ["builtins", *self._star_modules]
            return [f"{module}.{node.id}{attributes}" for module in modules]
        origins = []
        for binding in bindings:
            statement = self._scopes.parents[binding]
            if isinstance(binding, ast.alias):
                origins.append(self._bound_by(binding))
            elif isinstance(statement, ast.Assign) and aliases_left:
                origins += self._imported_as(statement.value, aliases_left // (len(bindings) + 1))
        return [origin + attributes for origin in dict.fromkeys(origins)]

    def _bound_by(self, alias: ast.alias) -> str:
        statement = self._scopes.parents[alias]
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        if isinstance(statement, ast.Import) and alias.asname is None:
            return alias.name.partition(".")[0]
        return imported_name(statement, alias, self._package)

    def _imported_by(self, call: ast.Call) -> list[str]:
        """What a call of an importing function imports, if its arguments are literals."""
        match [*call.args, *(keyword.value for keyword in call.keywords)]:
            case [ast.Constant(str(name))]:
                return [name]
            case [ast.Constant(str(name)), ast.List(parts) | ast.Tuple(parts)]:
                return [name, *(f"{name}.{getattr(part, 'value', '*')}" for part in parts)]
            case [ast.Constant(str(name)), ast.Constant(str(package))]:
                return [absolute_name(name, package)]
            case [ast.Constant(str(name)), ast.Name("__package__")]:
                return [absolute_name(name, self._package)]
        return []
