"""Works out the values of expressions, through imports, variables, attributes and functions."""

import ast
import builtins
from collections.abc import Sequence
from dataclasses import replace

from treespec_lsp.model_calls import flow, members
from treespec_lsp.model_calls.changes import Changes
from treespec_lsp.model_calls.comments import ModelComment, model_comments
from treespec_lsp.model_calls.displays import entries_of, items_of
from treespec_lsp.model_calls.library_calls import (
    LOADS,
    call_function,
    call_method,
    keeps_model,
    load,
    member_of,
)
from treespec_lsp.model_calls.text_values import joined, number, operate
from treespec_lsp.model_calls.values import (
    Access,
    CallArguments,
    Defined,
    Exported,
    FileContent,
    Imported,
    InstanceValue,
    Items,
    Loaded,
    MadeClass,
    Output,
    Part,
    ScalarValue,
    TensorValue,
    Value,
    agreed,
)
from treespec_lsp.pysource.scopes import Function, last_name
from treespec_lsp.pysource.source import PythonFile

_CLASS_MAKERS = ("collections.namedtuple", "typing.NamedTuple", "dataclasses.make_dataclass")
_RESHAPING_METHODS = frozenset(
    {"as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "unsqueeze_"}
    | {"swapaxes_", "swapdims_", "t_", "transpose_"}
)
_PROPERTIES = frozenset({"property", "cached_property"})
_PLAIN_DECORATORS = _PROPERTIES | {"staticmethod", "classmethod", "no_grad", "inference_mode"}
_PLAIN_DECORATORS |= {"cache", "lru_cache", "cache_resource"}


class Evaluator:
    """The values in one module."""

    def __init__(self, file: PythonFile) -> None:
        self.file, self.scopes, self.path = file, file.scopes, file.path
        self._comments = file.derived(model_comments)
        self._changes = Changes(self.scopes, self.value)
        self._slots = members.Slots(self.scopes)
        self._values: dict[ast.AST, Value] = {}
        self._variables: dict[tuple[ast.AST, ...], Value] = {}

    def value(self, node: ast.expr) -> Value:
        if node not in self._values:
            self._values[node] = None  # What depends on itself is unknown.
            try:
                self._values[node] = self._evaluate(node)
            except RecursionError:
                return None
        return self._values[node]

    def dotted(self, node: ast.expr) -> str:
        """The imported name that `node` means, or nothing."""
        value = self.value(node)
        return value.dotted if isinstance(value, Imported) else ""

    def arguments(self, call: ast.Call) -> CallArguments:
        keywords = ((keyword if keyword.arg else None, keyword.value) for keyword in call.keywords)
        return CallArguments(items_of(call.args, self.value), entries_of(keywords, self.value))

    def returned(self, function: ast.FunctionDef) -> list[Part]:
        """What each `return` gives. Nothing if a decorator may change that."""
        results = [each.value for each in self.scopes.results(function) or ()]
        is_plain = _PLAIN_DECORATORS.issuperset(map(last_name, function.decorator_list))
        if not (is_plain and all(results)):
            return []
        declared = self._instance_of(function.returns) if function.returns else None
        return [Part(each, self.value(each) or declared) for each in results if each]

    def assigned(self, target: ast.AST) -> Value:
        """What a target is given, whatever happens to it later."""
        statement = self.scopes.parents[target]
        value = self._given_to(target)
        comment = self._comment_on(statement)
        if comment and isinstance(statement, ast.Assign | ast.AnnAssign):
            calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
            if not any(self.dotted(call.func) in LOADS for call in calls):
                model = value if isinstance(value, Loaded) else Loaded("unknown")
                return replace(model, comment=comment)
        return value

    def _evaluate(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str() | None as text):
                return ScalarValue(text)
            case ast.Constant(value=int() | float() as value):
                return number(value)
            case ast.Name():
                return self._variable(node, node.id)
            case ast.Attribute():
                if (cls := members.class_of_self(self.scopes, node.value)) is not None:
                    return self._own_attribute(cls, node.attr)
                return self._slot(node) or self._attribute(self.value(node.value), node.attr)
            case ast.Subscript():
                return self._slot(node) or self._item(node)
            case ast.Call():
                return self._call(node)
            case ast.Tuple() | ast.List() if (parts := items_of(node.elts, self.value)) is not None:
                return Items(type(node).__name__.lower(), parts)
            case ast.Dict():
                return entries_of(zip(node.keys, node.values, strict=True), self.value)
            case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as value)):
                return number(-value)
            case ast.BinOp():
                return operate(node.op, self.value(node.left), self.value(node.right))
            case ast.FormattedValue(conversion=-1, format_spec=None):
                return self.value(node.value)
            case ast.JoinedStr():
                return joined([self.value(each) for each in node.values])
        return None

    def _crossing(self, value: Value) -> Value:
        """What is kept of a value that comes through a parameter, a method or another object.

        Such code often serves other callers too, and branches on what it is given.
        """
        return value if isinstance(value, Loaded | Output) else None

    def _variable(self, place: ast.AST, name: str) -> Value:
        bindings = self.scopes.bindings_at(place, name)
        if not bindings:
            if name == "__file__":
                return ScalarValue(str(self.path))
            return Imported(f"builtins.{name}") if hasattr(builtins, name) else None
        if all(isinstance(binding, ast.alias) for binding in bindings):
            return agreed(self._imported(b) for b in bindings if isinstance(b, ast.alias))
        match bindings:
            case [ast.ClassDef() | ast.FunctionDef() as definition]:
                return Defined(definition)
        uses = self.scopes.uses(name, bindings[0])
        if len(bindings) > 1 and (last := flow.reaching_binding(self.scopes, place, bindings)):
            bindings = [last]
        if flow.may_be_bound_unseen(self.file, place, bindings[0]):
            return None
        key = tuple(bindings)
        if key not in self._variables:
            self._variables[key] = None
            self._variables[key] = self._after_uses(self._set_once(bindings), uses)
        value = self._variables[key]
        if not isinstance(value, Loaded | Output):
            return value
        earlier = flow.uses_before(self.scopes, place, bindings[0], uses)
        return self._changes.after_earlier(value, earlier)

    def _after_uses(self, value: Value, uses: Sequence[ast.expr]) -> Value:
        return self._changes.after_all(value, uses)

    def _set_once(self, targets: Sequence[ast.AST]) -> Value:
        """The value that one statement gives to a variable or an attribute.

        A model may also start as `None`, and be set again as in `model = model.eval()`.
        """
        setters, is_set_again, may_be_unwrapped = [], False, False
        for target in targets:
            statement = self.scopes.parents[target]
            given = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else target
            is_blank = given is None or (isinstance(given, ast.Constant) and given.value is None)
            if is_blank and self._comment_on(statement):
                return self.assigned(target)
            if given and len(targets) > 1 and (is_blank or keeps_model(target, given)):
                is_set_again = True
                may_be_unwrapped |= "module" in map(last_name, ast.walk(given))
            elif given:
                setters.append(target)
        if len(setters) > 1:
            return self._crossing(agreed(map(self.assigned, setters)))
        value = self.assigned(setters[0]) if setters else None
        if isinstance(value, Loaded) and may_be_unwrapped:
            return replace(value, form="unknown")
        if not is_set_again or isinstance(value, Loaded):
            return value
        if isinstance(value, InstanceValue):
            return replace(value, is_converted=True)
        return value if isinstance(value, Exported) and not may_be_unwrapped else None

    def _imported(self, alias: ast.alias) -> Value:
        statement = self.scopes.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            module = f"{statement.module}." if statement.module else ""
            return Imported("." * statement.level + module + alias.name)
        return Imported(alias.name if alias.asname else alias.name.partition(".")[0])

    def _given_to(self, target: ast.AST) -> Value:
        if isinstance(target, ast.arg):
            return self._parameter(target)
        match parent := self.scopes.parents[target]:
            case ast.Assign(targets=[_]) | ast.NamedExpr():
                value = self.value(parent.value)
                match value:
                    case InstanceValue(Imported(maker)) if maker in _CLASS_MAKERS:
                        is_global = self.scopes.scope_of(target) is self.scopes.tree
                        return MadeClass(last_name(target)) if is_global else None
                return value
            case ast.AnnAssign(value=ast.expr() as expression):
                return self.value(expression) or self._instance_of(parent.annotation)
            case ast.withitem(manager):
                opened = self.value(manager)
                return opened if isinstance(opened, FileContent) else None
            case ast.Tuple(targets) if not any(isinstance(t, ast.Starred) for t in targets):
                position = next(n for n, each in enumerate(targets) if each is target)
                match self.scopes.parents[parent]:
                    case ast.Assign([_], given):
                        return self._unpacked(given, position, len(targets))
        return None

    def _unpacked(self, given: ast.expr, position: int, count: int) -> Value:
        match whole := self.value(given):
            case Items(_, parts) if isinstance(given, ast.Tuple | ast.Call) and len(parts) == count:
                return parts[position].value
            case Output():
                return member_of(whole, Access("position", position))
        return None

    def _parameter(self, parameter: ast.arg) -> Value:
        """What the calls in the file agree on, or else what its annotation says."""
        function = self.scopes.scope_of(parameter)
        if not isinstance(function, Function):
            return None
        if parameter in (function.args.vararg, function.args.kwarg):
            return None
        position = flow.position_of(self.scopes, function, parameter)
        given: list[Value] = []
        for call in self._calls_of(function):
            argument = flow.argument_of(call, position, parameter.arg)
            if flow.hides_arguments(call):
                given.append(None)
            else:
                given.append(
                    self.value(argument) if argument else self._default(function, parameter)
                )
        value = self._crossing(agreed(given or [self._default(function, parameter)]))
        if value is None and parameter.annotation:
            return self._instance_of(parameter.annotation)
        return value

    def _default(self, function: Function, parameter: ast.arg) -> Value:
        """Another caller may override it, so only a path goes by its default."""
        return None

    def _calls_of(self, callee: Function | ast.ClassDef) -> list[ast.Call]:
        """Those in this file that are sure to be of it."""
        owner = self.scopes.scope_of(callee)
        mentions: Sequence[ast.expr]
        if not isinstance(owner, ast.ClassDef):
            mentions = self.scopes.uses(callee.name, callee)
        elif callee.name == "__init__":
            return self._calls_of(owner)
        elif isinstance(callee, ast.FunctionDef):
            named = self.scopes.mentions(callee)
            mentions = [node for node in named if self.value(node) == Defined(callee)]
        else:
            return []
        parents = [self.scopes.parents[mention] for mention in mentions]
        return [call for call in parents if isinstance(call, ast.Call) and call.func in mentions]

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

    def _attribute(self, owner: Value, name: str) -> Value:
        match owner:
            case Imported(dotted):
                return Imported(f"{dotted}.{name}")
            case Defined(ast.ClassDef() as cls):
                match self.scopes.bound_in(cls, name):
                    case [ast.ClassDef() as inner]:
                        return Defined(inner)
                    case [ast.FunctionDef() as method] if method.decorator_list:
                        return Defined(method)
            case InstanceValue(Defined(ast.ClassDef() as cls), is_declared=False):
                value = self._own_attribute(cls, name)
                return value if isinstance(value, Defined) else self._crossing(value)
        return member_of(owner, Access("attribute", name))

    def _item(self, node: ast.Subscript) -> Value:
        owner = self.value(node.value)
        key = self.value(node.slice) if owner else None
        return member_of(owner, Access("item", key.value)) if isinstance(key, ScalarValue) else None

    def _slot(self, node: ast.Attribute | ast.Subscript) -> Loaded | None:
        """A model that the file keeps in an item, or in an attribute of another's object."""
        uses = self._slots.uses_of(node)
        value = self._after_uses(self._set_once(uses.stores), uses.reads) if uses else None
        return (
            replace(value, is_cast=True, may_be_patched=True) if isinstance(value, Loaded) else None
        )

    def _own_attribute(self, cls: ast.ClassDef, name: str) -> Value:
        """`self.name`, if one statement sets it and no other object's attribute may be the same."""
        key = (cls, *self.scopes.attributes.get(name, ())[:1])
        if len(key) > 1 and key not in self._variables:
            self._variables[key] = None
            self._variables[key] = self._work_out_attribute(cls, name)
        return self._variables.get(key)

    def _work_out_attribute(self, cls: ast.ClassDef, name: str) -> Value:
        source = members.attribute_source(self.scopes, cls, name)
        if source is None:
            return None
        if isinstance(source, ast.FunctionDef):
            is_property = not _PROPERTIES.isdisjoint(map(last_name, source.decorator_list))
            return self._result(source) if is_property else Defined(source)
        value = self._after_uses(self._set_once(source.stores), source.reads)
        own_reads = [use for use in source.reads if members.is_on_self(use)]
        value = self._changes.after_earlier(value, own_reads)
        # A cast of an `nn.Module` also casts the models that it holds.
        return replace(value, is_cast=True) if isinstance(value, Loaded) and cls.bases else value

    def _call(self, node: ast.Call) -> Value:
        match callee := self.value(node.func):
            case Imported(name) if name in LOADS:
                return load(name, node, self.arguments(node), self._comment_on(node))
            case Imported(name):
                value = call_function(name, self.arguments(node))
                return self._made_tensor(value) if isinstance(value, TensorValue) else value
            case Defined(ast.ClassDef()) | MadeClass():
                return InstanceValue(callee, self.arguments(node))
            case Defined(ast.FunctionDef() as function):
                return self._result(function)
            case Loaded():
                return Output(callee) if callee.is_callable else None
        if isinstance(node.func, ast.Attribute) and (owner := self.value(node.func.value)):
            return call_method(owner, node.func.attr, self.arguments(node))
        return None

    def _made_tensor(self, tensor: TensorValue) -> TensorValue:
        words = self.scopes.words
        is_usual = words.isdisjoint(("set_default_dtype", "set_default_tensor_type"))
        is_fixed = words.isdisjoint(_RESHAPING_METHODS)
        return TensorValue(tensor.dtype if is_usual else None, tensor.sizes if is_fixed else None)

    def _result(self, function: ast.FunctionDef) -> Value:
        results = [part.value for part in self.returned(function)]
        is_method = isinstance(self.scopes.scope_of(function), ast.ClassDef)
        if len(results) == 1 and not is_method:
            return results[0]
        value = self._crossing(agreed(results))
        if value is None and len(results) > 1 and function.returns and not is_method:
            return self._instance_of(function.returns)
        return value

    def _comment_on(self, node: ast.AST) -> ModelComment | None:
        line, _ = flow.start_of(node)
        return next((comment for comment in self._comments if line in comment.lines), None)
