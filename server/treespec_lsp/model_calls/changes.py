"""What is left of a variable's value, given that its uses may change it in place or test it."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from treespec_lsp.model_calls.library_calls import CASTS, EXPORTS
from treespec_lsp.model_calls.values import (
    CallArguments,
    Defined,
    Entries,
    Imported,
    InstanceValue,
    Items,
    Keys,
    Loaded,
    Output,
    Part,
    TensorValue,
    Value,
)
from treespec_lsp.pysource.scopes import Scopes, last_name

_READERS = (*EXPORTS, "builtins.print", "builtins.len", "builtins.isinstance")
_READING_METHODS = ("keys", "index", "count")
_GROWING_METHODS = ("update", "setdefault", "append", "extend", "insert", "pop", "remove")
_TESTS = ("isinstance", "hasattr", "callable", "type", "len", "is_tensor", "is_dataclass")
_DISPLAYS = ast.Tuple | ast.List | ast.Dict | ast.Starred | ast.keyword
_MOST_ALIASES = 4


class Changes:
    """`value_of` gives the values of the module's expressions."""

    def __init__(self, scopes: Scopes, value_of: Callable[[ast.expr], Value]) -> None:
        self._scopes, self._value_of = scopes, value_of

    def after_all(self, value: Value, uses: Sequence[ast.expr]) -> Value:
        """What holds wherever the variable is used."""
        match value:
            case Loaded():
                return self._model(value, uses)
            case Output():
                chains = [chain for use in uses for chain in self._chains(use, value.keys)]
                tested = {keys for node, keys in chains if self._is_tested(node)}
                return replace(value, unknown=value.unknown | tested)
            case TensorValue():
                parents = [self._scopes.parents[use] for use in uses]
                is_output = any(isinstance(p, ast.keyword) and p.arg == "out" for p in parents)
                is_exposed = any(isinstance(p, ast.Attribute) and p.attr == "data" for p in parents)
                return TensorValue() if is_output or is_exposed else value
            case Items() | Entries() | InstanceValue() if any(map(self._may_change, uses)):
                return _unchangeable_part(value)
        return value

    def after_earlier(self, value: Value, uses: Sequence[ast.expr]) -> Value:
        """What holds at one use, before which only `uses` may have run."""
        if isinstance(value, Loaded) and any(map(self._is_handed_over, uses)):
            return replace(value, may_be_patched=True)
        if not isinstance(value, Output):
            return value
        chains = [chain for use in uses for chain in self._chains(use, value.keys)]
        written = {keys for node, keys in chains if self._is_written_to(node)}
        handed_over = {keys for node, keys in chains if self._is_handed_over(node)}
        return replace(
            value, unknown=value.unknown | written, handed_over=value.handed_over | handed_over
        )

    def _model(self, model: Loaded, uses: Sequence[ast.expr]) -> Loaded | None:
        for use in uses:
            parent = self._scopes.parents[use]
            if isinstance(parent, ast.Attribute):
                # A hook or a new attribute can change what a call takes.
                is_rewritten = "hook" in parent.attr or parent.attr in ("graph", "recompile")
                if is_rewritten or isinstance(parent.ctx, ast.Store):
                    return None
                may_cast = parent.attr in CASTS
            else:
                is_called = isinstance(parent, ast.Call) and parent.func is use
                may_cast = not (is_called or isinstance(parent, ast.Compare | ast.Return))
            if may_cast:
                model = replace(model, is_cast=True)
            if self._is_tested(use) and model.form in ("program", "module", "compiled"):
                model = replace(model, form="unknown")
        return model

    def _chains(
        self, use: ast.expr, keys: Keys, aliases: int = 0
    ) -> Iterator[tuple[ast.expr, Keys]]:
        """`use`, then `use[a]`, `use[a].b` and so on, also under the other names that they get."""
        yield use, keys
        match parent := self._scopes.parents[use]:
            case ast.Attribute(attr=key):
                yield from self._chains(parent, (*keys, key), aliases)
            case ast.Subscript(owner, ast.Constant(constant)) if owner is use:
                yield from self._chains(parent, (*keys, constant), aliases)
            case ast.Assign([ast.Name() as alias], given) if given is use:
                for other in self._uses_of(alias) if aliases < _MOST_ALIASES else []:
                    yield from self._chains(other, keys, aliases + 1)

    def _uses_of(self, target: ast.Name) -> list[ast.Name]:
        return self._scopes.uses(target.id, self._scopes.bindings(target)[0])

    def _is_tested(self, node: ast.expr) -> bool:
        """Whether the code may branch on what the value is or has, so as to serve several kinds."""
        if any(isinstance(outer, ast.Assert) for outer, _ in self._scopes.ancestors(node)):
            return False
        match parent := self._scopes.parents[node]:
            case ast.Call() if parent.func is not node:
                return last_name(parent) in _TESTS and not self._is_only_printed(parent)
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                return parent.left is not node
            case ast.Attribute(attr="keys" | "get" | "_fields"):
                return not self._is_only_printed(parent)
        return isinstance(parent, ast.Match)

    def _is_only_printed(self, node: ast.expr) -> bool:
        around = (outer for outer, _ in self._scopes.ancestors(node))
        return isinstance(next(o for o in around if isinstance(o, ast.stmt | ast.IfExp)), ast.Expr)

    def _is_written_to(self, node: ast.expr) -> bool:
        match parent := self._scopes.parents[node]:
            case ast.Attribute(attr=method) if method in _GROWING_METHODS:
                return True
            case ast.Subscript(owner) | ast.Attribute(owner) if owner is node:
                return not isinstance(parent.ctx, ast.Load)
        return isinstance(parent, ast.AugAssign) and parent.target is node

    def _is_handed_over(self, node: ast.expr) -> bool:
        """Whether it is an argument of a function that may change it."""
        for parent, child in self._scopes.ancestors(node):
            if not isinstance(parent, _DISPLAYS):
                if not isinstance(parent, ast.Call) or child is parent.func:
                    return False
                return not self._only_reads(parent)
        return False

    def _may_change(self, use: ast.expr, aliases: int = 0) -> bool:
        """Whether this use of a container may change it, or something in it."""
        for parent, child in self._scopes.ancestors(use):
            match parent:
                case ast.Subscript() | ast.Attribute():
                    if not isinstance(parent.ctx, ast.Load):
                        return True
                case ast.Call() if child is parent.func:
                    return getattr(child, "attr", None) not in _READING_METHODS
                case ast.Call():
                    return not self._only_reads(parent)
                case ast.Assign(targets=[ast.Name() as alias]) if aliases < _MOST_ALIASES:
                    return any(self._may_change(each, aliases + 1) for each in self._uses_of(alias))
                case ast.Return():
                    # Only a local variable is new for each caller.
                    scope = self._scopes.scope_of(use)
                    return not self._scopes.bound_in(scope, getattr(use, "id", ""))
                case ast.Compare() | ast.FormattedValue() | ast.Expr():
                    return False
                case _ if not isinstance(parent, _DISPLAYS):
                    return True
        return True

    def _only_reads(self, call: ast.Call) -> bool:
        """Models are taken to leave their arguments alone."""
        match callee := self._value_of(call.func):
            case Imported(name):
                return name in _READERS
            case Defined(ast.ClassDef() as cls):
                initialisers = ("__init__", "__post_init__")
                return not any(self._scopes.bound_in(cls, name) for name in initialisers)
            case InstanceValue(Defined(ast.ClassDef() as cls)):
                return bool(self._scopes.bound_in(cls, "forward"))
            case InstanceValue():
                return callee.is_converted
        return isinstance(callee, Loaded)


def _unchangeable_part(value: Value, depth: int = 0) -> Value:
    match value:
        case Items("tuple", parts) if depth < 3 and len(parts) < 100:
            kept = [Part(part.node, _unchangeable_part(part.value, depth + 1)) for part in parts]
            return Items("tuple", kept)
        case InstanceValue():
            return replace(value, arguments=CallArguments(None, None))
    return None if isinstance(value, Items | Entries) else value
