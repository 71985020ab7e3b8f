"""Works out the values of expressions, through imports and through names that are bound once."""

import ast
import builtins
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from treespec_lsp.scripts.library_calls import (
    CASTS,
    EXPORTS,
    call_function,
    call_method,
    parent_of,
    text_of,
)
from treespec_lsp.scripts.scopes import Scopes, last_name
from treespec_lsp.scripts.values import (
    Arguments,
    Defined,
    Entries,
    FilePath,
    Imported,
    Instance,
    Items,
    Loaded,
    MadeClass,
    Part,
    Scalar,
    Tensor,
    Value,
)

_CLASS_MAKERS = ("collections.namedtuple", "typing.NamedTuple", "dataclasses.make_dataclass")
_READERS = (*EXPORTS, "builtins.print", "builtins.len", "builtins.isinstance")
_READING_METHODS = ("keys", "index", "count")
_PLAIN_DECORATORS = ("cache", "lru_cache", "no_grad", "inference_mode", "staticmethod")
_DISPLAYS = ast.Tuple | ast.List | ast.Dict | ast.Starred | ast.keyword
_LONGEST_TEXT = 4096
_MOST_ITEMS = 10_000


class Evaluator:
    """The values in one module."""

    def __init__(self, tree: ast.Module, path: Path) -> None:
        self.scopes = Scopes(tree)
        self.path = path
        self._known: dict[ast.AST, Value] = {}

    def value(self, node: ast.expr) -> Value:
        if node not in self._known:
            self._known[node] = None  # What depends on itself is unknown.
            try:
                self._known[node] = self._evaluate(node)
            except RecursionError:
                return None
        return self._known[node]

    def part(self, node: ast.expr) -> Part:
        return Part(node, self.value(node))

    def dotted(self, node: ast.expr) -> str:
        """The imported name that `node` means, or nothing."""
        value = self.value(node)
        return value.dotted if isinstance(value, Imported) else ""

    def arguments(self, call: ast.Call) -> Arguments:
        keywords = ((it.arg and it, it.value) for it in call.keywords)
        return Arguments(self._items(call.args), self._entries(keywords))

    def returned(self, function: ast.FunctionDef) -> list[Part]:
        """What each `return` gives. Nothing if a decorator may change that."""
        if not all(last_name(it) in _PLAIN_DECORATORS for it in function.decorator_list):
            return []
        results = [each.value for each in self.scopes.results(function) or ()]
        return [self.part(each) for each in results if each] if all(results) else []

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=int() | float() | str() | None as value):
                return Scalar(value)
            case ast.Name():
                return self._variable(node)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.Tuple() | ast.List() if (parts := self._items(node.elts)) is not None:
                return Items(type(node).__name__.lower(), parts)
            case ast.Dict():
                return self._entries(zip(node.keys, node.values, strict=True))
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as number)):
                return Scalar(-number)
            case ast.BinOp():
                return _operate(node.op, self.value(node.left), self.value(node.right))
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.value(node.value)
            case ast.JoinedStr():
                texts = [text_of(self.value(each)) for each in node.values]
                return None if None in texts else _text("".join(map(str, texts)))
            case ast.Subscript(ast.Attribute(owner, "parents"), ast.Constant(value=int(levels))):
                return _ancestor(self.value(owner), levels + 1)
        return None

    def _variable(self, node: ast.Name) -> Value:
        bindings = self.scopes.bindings(node)
        if not bindings:
            if node.id == "__file__":
                return Scalar(str(self.path))
            return Imported(f"builtins.{node.id}") if hasattr(builtins, node.id) else None
        imports = {self._imported(it) if isinstance(it, ast.alias) else None for it in bindings}
        if len(imports) == 1 and None not in imports:
            return imports.pop()
        # `model: Module` alone binds nothing.
        bindings = [it for it in bindings if not self._is_declaration(it)]
        match bindings:
            case [ast.ClassDef() | ast.FunctionDef() as definition]:
                return Defined(definition)
            case [ast.arg(annotation=ast.expr() as annotation) as parameter]:
                listed = self.scopes.parents[parameter]
                is_starred = parameter in (getattr(listed, it) for it in ("vararg", "kwarg"))
                return None if is_starred else self._instance_of(annotation)
            case [ast.Name() as target]:
                if target not in self._known:
                    self._known[target] = None
                    value = self._assigned(target)
                    self._known[target] = self._after_uses(value, self._uses(target))
                return self._known[target]
        return None

    def _uses(self, target: ast.Name) -> list[ast.Name]:
        return self.scopes.uses(target.id, self.scopes.bindings(target)[0])

    def _is_declaration(self, target: ast.AST) -> bool:
        statement = self.scopes.parents[target]
        return isinstance(statement, ast.AnnAssign) and statement.value is None

    def _imported(self, alias: ast.alias) -> Imported:
        statement = self.scopes.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            module = f"{statement.module}." if statement.module else ""
            return Imported("." * statement.level + module + alias.name)
        return Imported(alias.name if alias.asname else alias.name.partition(".")[0])

    def _assigned(self, target: ast.Name | ast.Attribute) -> Value:
        match statement := self.scopes.parents[target]:
            case ast.Assign(targets=[_]) | ast.NamedExpr():
                value = self.value(statement.value)
            case ast.AnnAssign(value=ast.expr() as expression):
                return self.value(expression) or self._instance_of(statement.annotation)
            case ast.Tuple(elts=targets):
                match self.scopes.parents[statement]:
                    case ast.Assign([_], ast.Tuple(elts=given)) if len(given) == len(targets):
                        is_starred = any(isinstance(it, ast.Starred) for it in (*given, *targets))
                        return None if is_starred else self.value(given[targets.index(target)])
                return None
            case _:
                return None
        match value:
            case Instance(Imported(maker)) if maker in _CLASS_MAKERS:
                is_global = self.scopes.scope_of(target) is self.scopes.tree
                return MadeClass(last_name(target)) if is_global else None
        return value

    def _instance_of(self, annotation: ast.expr) -> Value:
        match cls := self.value(annotation):
            case Imported(name) if not name.startswith(("torch.", "builtins.", "typing.")):
                return Instance(cls)
            case Defined(ast.ClassDef()) | MadeClass():
                return Instance(cls)
        return None

    def _attribute(self, node: ast.Attribute) -> Value:
        if (cls := self._class_of_self(node.value)) is not None:
            return self._own_attribute(cls, node.attr)
        match owner := self.value(node.value):
            case Imported(dotted):
                return Imported(f"{dotted}.{node.attr}")
            case Defined(ast.ClassDef() as outer):
                match self.scopes.bound_in(outer, node.attr):
                    case [ast.ClassDef() as inner]:
                        return Defined(inner)
            case FilePath() if node.attr == "parent":
                return _ancestor(owner, 1)
        return None

    def _class_of_self(self, node: ast.expr) -> ast.ClassDef | None:
        if isinstance(node, ast.Name) and node.id == "self":
            match self.scopes.bindings(node):
                case [ast.arg() as parameter]:
                    owner = self.scopes.scope_of(self.scopes.scope_of(parameter))
                    return owner if isinstance(owner, ast.ClassDef) else None
        return None

    def _own_attribute(self, cls: ast.ClassDef, name: str) -> Value:
        """`self.name`, if one statement sets it and no other object's attribute may be the same."""
        uses = []
        for use in self.scopes.attributes[name]:
            owner = self._class_of_self(use.value)
            if owner is None or owner is cls or cls.name in map(last_name, owner.bases):
                uses.append(use)
        stores = [it for it in uses if not isinstance(it.ctx, ast.Load)]
        stores = [it for it in stores if not self._is_declaration(it)]
        if len(stores) != 1 or self._class_of_self(stores[0].value) is not cls:
            return None
        return self._after_uses(self._assigned(stores[0]), (it for it in uses if it not in stores))

    def _call(self, node: ast.Call) -> Value:
        match callee := self.value(node.func):
            case Imported(name):
                value = call_function(name, self.arguments(node))
                if isinstance(value, Tensor) and "set_default_dtype" in self.scopes.words:
                    return Tensor(None, value.sizes)
                return value
            case Defined(ast.ClassDef()) | MadeClass():
                return Instance(callee, self.arguments(node))
            case Defined(ast.FunctionDef() as function):
                results = self.returned(function)
                value = results[0].value if len(results) == 1 else None
                if value is None and results and function.returns:
                    return self._instance_of(function.returns)
                return value
        if isinstance(node.func, ast.Attribute) and (owner := self.value(node.func.value)):
            return call_method(owner, node.func.attr, self.arguments(node))
        return None

    def _items(self, nodes: Sequence[ast.expr]) -> list[Part] | None:
        parts = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                parts.append(self.part(node))
            elif isinstance(inner := self.value(node.value), Items) and len(parts) < _MOST_ITEMS:
                parts += inner.parts
            else:
                return None
        return parts

    def _entries(
        self, pairs: Iterable[tuple[ast.expr | ast.keyword | str | None, ast.expr]]
    ) -> Entries | None:
        """A pair without a key is `**value`."""
        parts, key_nodes = dict[object, Part](), dict[object, ast.expr | ast.keyword]()
        for key, node in pairs:
            if isinstance(key, ast.keyword):
                parts[key.arg], key_nodes[key.arg] = self.part(node), key
            elif isinstance(key, ast.expr) and isinstance(name := self.value(key), Scalar):
                parts[name.value], key_nodes[name.value] = self.part(node), key
            elif not key and isinstance(inner := self.value(node), Entries):
                parts |= inner.parts
                key_nodes |= inner.key_nodes
            else:
                return None
        return Entries("dict", parts, key_nodes)

    def _after_uses(self, value: Value, uses: Iterable[ast.expr]) -> Value:
        """What is left of `value`, given that the code may change it in place."""
        if not isinstance(value, Loaded | Tensor | Items | Entries | Instance):
            return value
        uses = list(uses)
        methods = [it for use in uses if isinstance(it := self.scopes.parents[use], ast.Attribute)]
        names = {each.attr for each in methods}
        if isinstance(value, Loaded):
            # A hook or a new attribute can change what a call takes.
            is_patched = any(isinstance(it.ctx, ast.Store) for it in methods)
            if is_patched or any("hook" in it or it in ("graph", "recompile") for it in names):
                return None
            return replace(value, is_cast=True) if names.intersection(CASTS) else value
        if isinstance(value, Tensor):
            is_reshaped = any(it.endswith("_") or it == "data" for it in names)
            return Tensor() if is_reshaped else value
        return _unchangeable_part(value) if any(map(self._may_change, uses)) else value

    def _may_change(self, use: ast.AST, depth: int = 0) -> bool:
        """Whether this use of a container may change it, or something in it."""
        for parent, child in self.scopes.ancestors(use):
            match parent:
                case ast.Subscript() | ast.Attribute():
                    if not isinstance(parent.ctx, ast.Load):
                        return True
                case ast.Call() if child is parent.func:
                    return isinstance(child, ast.Attribute) and child.attr not in _READING_METHODS
                case ast.Call():
                    return not self._only_reads(parent)
                case ast.Assign(targets=[ast.Name() as alias]) if depth < 4:
                    return any(self._may_change(it, depth + 1) for it in self._uses(alias))
                case ast.Compare() | ast.FormattedValue() | ast.Expr() | ast.Return():
                    return False
                case _ if not isinstance(parent, _DISPLAYS):
                    return True
        return True

    def _only_reads(self, call: ast.Call) -> bool:
        match callee := self.value(call.func):
            case Imported(name):
                return name in _READERS
            case Defined(ast.ClassDef()):
                return True
        return isinstance(callee, Loaded | Instance)


def _unchangeable_part(value: Value, depth: int = 0) -> Value:
    match value:
        case Items("tuple", parts) if depth < 3 and len(parts) < 100:
            kept = [Part(it.node, _unchangeable_part(it.value, depth + 1)) for it in parts]
            return Items("tuple", kept)
        case Instance():
            return Instance(value.cls, is_converted=value.is_converted)
    return None if isinstance(value, Items | Entries) else value


def _operate(operator: ast.operator, left: Value, right: Value) -> Value:
    first, second = text_of(left), text_of(right)
    if first is not None and second is not None and len(first + second) <= _LONGEST_TEXT:
        if FilePath in (type(left), type(right)):
            return FilePath(os.path.join(first, second)) if isinstance(operator, ast.Div) else None
        return Scalar(first + second) if isinstance(operator, ast.Add) else None
    match left, operator, right:
        case Scalar(int(one)), ast.Add(), Scalar(int(other)):
            return Scalar(one + other)
        case Scalar(int(one)), ast.Mult(), Scalar(int(other)) if abs(one * other) < 1 << 64:
            return Scalar(one * other)
    return None


def _text(text: str) -> Scalar | None:
    return Scalar(text) if len(text) <= _LONGEST_TEXT else None


def _ancestor(value: Value, levels: int) -> FilePath | None:
    path = value.value if isinstance(value, FilePath) else None
    for _ in range(min(levels, 64)):
        path = path and parent_of(path)
    return FilePath(path) if path else None
