"""Works out the values of expressions, through imports and through names that are bound once."""

import ast
import builtins
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from treespec_lsp.model_calls.library_calls import (
    CASTS,
    CONVERSIONS,
    EXPORTS,
    call_function,
    call_method,
    parent_of,
    text_of,
)
from treespec_lsp.model_calls.values import (
    CallArguments,
    Defined,
    Entries,
    Exported,
    FilePath,
    Imported,
    InstanceValue,
    Items,
    Loaded,
    MadeClass,
    Part,
    Scalar,
    TensorValue,
    Value,
)
from treespec_lsp.pysource.scopes import last_name
from treespec_lsp.pysource.source import PythonFile

_CLASS_MAKERS = ("collections.namedtuple", "typing.NamedTuple", "dataclasses.make_dataclass")
_READERS = (*EXPORTS, "builtins.print", "builtins.len", "builtins.isinstance")
_READING_METHODS = ("keys", "index", "count")
_RESHAPING_METHODS = frozenset(
    {"as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "unsqueeze_"}
    | {"swapaxes_", "swapdims_", "t_", "transpose_"}
)
_PLAIN_DECORATORS = ("cache", "lru_cache", "no_grad", "inference_mode", "staticmethod")
_DISPLAYS = ast.Tuple | ast.List | ast.Dict | ast.Starred | ast.keyword
_LONGEST_TEXT = 4096
_MOST_ITEMS = 10_000


class Evaluator:
    """The values in one module."""

    def __init__(self, file: PythonFile) -> None:
        self.scopes = file.scopes
        self.path = file.path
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

    def arguments(self, call: ast.Call) -> CallArguments:
        keywords = ((it.arg and it, it.value) for it in call.keywords)
        return CallArguments(self._items(call.args), self._entries(keywords))

    def returned(self, function: ast.FunctionDef) -> list[Part]:
        """What each `return` gives. Nothing if a decorator may change that."""
        results = [each.value for each in self.scopes.results(function) or ()]
        is_plain = all(last_name(it) in _PLAIN_DECORATORS for it in function.decorator_list)
        if not (is_plain and all(results)):
            return []
        declared = self._instance_of(function.returns) if function.returns else None
        return [Part(each, self.value(each) or declared) for each in results if each]

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=int() | float() | str() | None as value):
                return Scalar(value)
            case ast.Name():
                return self._variable(node, node.id)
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

    def _variable(self, place: ast.expr, name: str) -> Value:
        bindings = self.scopes.bindings_at(place, name)
        if not bindings:
            if name == "__file__":
                return Scalar(str(self.path))
            return Imported(f"builtins.{name}") if hasattr(builtins, name) else None
        imports = {self._imported(it) if isinstance(it, ast.alias) else None for it in bindings}
        if len(imports) == 1 and None not in imports:
            return imports.pop()
        match bindings:
            case [ast.ClassDef() | ast.FunctionDef() as definition]:
                return Defined(definition)
            case [ast.arg(annotation=ast.expr() as annotation) as parameter]:
                listed = self.scopes.parents[parameter]
                is_starred = parameter in (getattr(listed, it) for it in ("vararg", "kwarg"))
                return None if is_starred else self._instance_of(annotation)
        if (first := bindings[0]) not in self._known:
            self._known[first] = None
            uses = self.scopes.uses(name, first)
            self._known[first] = self._after_uses(self._set_once(bindings), uses)
        return self._known[first]

    def _set_once(self, targets: Sequence[ast.AST]) -> Value:
        """The value that one statement gives to a variable or an attribute.

        A model may also start as `None`, and be set again as in `model = model.eval()`.
        """
        setters, is_set_again = [], False
        for target in targets:
            statement = self.scopes.parents[target]
            given = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else target
            if given and len(targets) > 1 and _keeps_model(target, given):
                is_set_again = True
            elif given:
                setters.append(target)
        value = self._assigned(setters[0]) if len(setters) == 1 else None
        if not is_set_again or isinstance(value, Loaded | Exported):
            return value
        return replace(value, is_converted=True) if isinstance(value, InstanceValue) else None

    def _imported(self, alias: ast.alias) -> Imported:
        statement = self.scopes.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            module = f"{statement.module}." if statement.module else ""
            return Imported("." * statement.level + module + alias.name)
        return Imported(alias.name if alias.asname else alias.name.partition(".")[0])

    def _assigned(self, target: ast.AST) -> Value:
        match statement := self.scopes.parents[target]:
            case ast.Assign(targets=[_]) | ast.NamedExpr():
                value = self.value(statement.value)
            case ast.AnnAssign(value=ast.expr() as expression):
                return self.value(expression) or self._instance_of(statement.annotation)
            case ast.Tuple(elts=targets):
                match self.scopes.parents[statement]:
                    case ast.Assign([_], ast.Tuple(elts=given)) if len(given) == len(targets):
                        is_starred = any(isinstance(it, ast.Starred) for it in (*given, *targets))
                        own = next(
                            it for each, it in zip(targets, given, strict=True) if each is target
                        )
                        return None if is_starred else self.value(own)
                return None
            case _:
                return None
        match value:
            case InstanceValue(Imported(maker)) if maker in _CLASS_MAKERS:
                is_global = self.scopes.scope_of(target) is self.scopes.tree
                return MadeClass(last_name(target)) if is_global else None
        return value

    def _instance_of(self, annotation: ast.expr) -> Value:
        match annotation:
            case ast.Constant(str(quoted)):
                cls = self._variable(annotation, quoted)
            case _:
                cls = self.value(annotation)
        match cls:
            case Imported(name) if not name.startswith(("torch.", "builtins.", "typing.")):
                return InstanceValue(cls, is_declared=True)
            case Defined(ast.ClassDef()) | MadeClass():
                return InstanceValue(cls, is_declared=True)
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
        family = {cls.name}
        for each in sorted(self.scopes.classes, key=lambda it: it.lineno):
            family |= {each.name} if family.intersection(map(last_name, each.bases)) else set()
        owners = {it: self._class_of_self(it.value) for it in self.scopes.attributes[name]}
        uses = [it for it, owner in owners.items() if owner is None or owner.name in family]
        stores = [it for it in uses if not isinstance(it.ctx, ast.Load)]
        is_property = any(isinstance(it, ast.FunctionDef) for it in self.scopes.bound_in(cls, name))
        if is_property or any(owners[it] is not cls for it in stores):
            return None
        value = self._after_uses(self._set_once(stores), [it for it in uses if it not in stores])
        # A cast of an `nn.Module` also casts the models that it holds.
        return replace(value, is_cast=True) if isinstance(value, Loaded) and cls.bases else value

    def _call(self, node: ast.Call) -> Value:
        match callee := self.value(node.func):
            case Imported(name):
                value = call_function(name, self.arguments(node))
                if isinstance(value, TensorValue):
                    words = self.scopes.words
                    is_usual = words.isdisjoint(("set_default_dtype", "set_default_tensor_type"))
                    is_fixed = words.isdisjoint(_RESHAPING_METHODS)
                    return TensorValue(
                        value.dtype if is_usual else None, value.sizes if is_fixed else None
                    )
                return value
            case Defined(ast.ClassDef()) | MadeClass():
                return InstanceValue(callee, self.arguments(node))
            case Defined(ast.FunctionDef() as function):
                results = self.returned(function)
                if len(results) > 1 and function.returns:
                    return self._instance_of(function.returns)
                return results[0].value if len(results) == 1 else None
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

    def _after_uses(self, value: Value, uses: Sequence[ast.expr]) -> Value:
        """What is left of `value`, given that the code may change it in place."""
        if not isinstance(value, Loaded | TensorValue | Items | Entries | InstanceValue):
            return value
        parents = [self.scopes.parents[use] for use in uses]
        methods = [it for it in parents if isinstance(it, ast.Attribute)]
        names = {each.attr for each in methods}
        if isinstance(value, Loaded):
            # A hook or a new attribute can change what a call takes.
            is_patched = any(isinstance(it.ctx, ast.Store) for it in methods)
            if is_patched or any("hook" in it or it in ("graph", "recompile") for it in names):
                return None
            is_handed_on = any(
                getattr(parent, "func", None) is not use
                and not isinstance(parent, ast.Attribute | ast.Compare | ast.Return)
                for use, parent in zip(uses, parents, strict=True)
            )
            is_cast = is_handed_on or names.intersection(CASTS)
            return replace(value, is_cast=True) if is_cast else value
        if isinstance(value, TensorValue):
            is_output = any(isinstance(it, ast.keyword) and it.arg == "out" for it in parents)
            return TensorValue() if is_output or "data" in names else value
        return _unchangeable_part(value) if any(map(self._may_change, uses)) else value

    def _may_change(self, use: ast.expr, depth: int = 0) -> bool:
        """Whether this use of a container may change it, or something in it."""
        for parent, child in self.scopes.ancestors(use):
            match parent:
                case ast.Subscript() | ast.Attribute():
                    if not isinstance(parent.ctx, ast.Load):
                        return True
                case ast.Call() if child is parent.func:
                    return getattr(child, "attr", None) not in _READING_METHODS
                case ast.Call():
                    return not self._only_reads(parent)
                case ast.Assign(targets=[ast.Name() as alias]) if depth < 4:
                    uses = self.scopes.uses(alias.id, self.scopes.bindings(alias)[0])
                    return any(self._may_change(it, depth + 1) for it in uses)
                case ast.Return():
                    # Only a local variable is new for each caller.
                    return not self.scopes.bound_in(
                        self.scopes.scope_of(use), getattr(use, "id", "")
                    )
                case ast.Compare() | ast.FormattedValue() | ast.Expr():
                    return False
                case _ if not isinstance(parent, _DISPLAYS):
                    return True
        return True

    def _only_reads(self, call: ast.Call) -> bool:
        """Models are taken to leave their arguments alone."""
        match callee := self.value(call.func):
            case Imported(name):
                return name in _READERS
            case Defined(ast.ClassDef() as cls):
                return not any(
                    self.scopes.bound_in(cls, it) for it in ("__init__", "__post_init__")
                )
            case InstanceValue(Defined(ast.ClassDef() as cls)):
                return bool(self.scopes.bound_in(cls, "forward"))
        return isinstance(callee, Loaded) or (
            isinstance(callee, InstanceValue) and callee.is_converted
        )


def _keeps_model(target: ast.AST, given: ast.AST) -> bool:
    """Whether `target = given` sets it to `None`, or to a conversion of itself."""
    match given:
        case ast.Constant(value=None):
            return True
        case ast.Call(ast.Attribute(owner, method)) if method in CONVERSIONS:
            is_same = ast.unparse(owner) == ast.unparse(target)
            return is_same or (isinstance(owner, ast.Call) and _keeps_model(target, owner))
    return False


def _unchangeable_part(value: Value, depth: int = 0) -> Value:
    match value:
        case Items("tuple", parts) if depth < 3 and len(parts) < 100:
            kept = [Part(it.node, _unchangeable_part(it.value, depth + 1)) for it in parts]
            return Items("tuple", kept)
        case InstanceValue():
            return replace(value, arguments=CallArguments(None, None))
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
