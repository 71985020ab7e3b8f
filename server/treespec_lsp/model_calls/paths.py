"""Works out a model's path, for which more is followed than for any other value.

A path counts wherever it comes from: another module, the agreeing calls of a function, an object's
field. Where it is given at run time, its default can stand for it.
"""

import ast
from collections.abc import Sequence

from treespec_lsp.model_calls import flow, members
from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.text_values import text_of
from treespec_lsp.model_calls.values import (
    Defined,
    Entries,
    FilePath,
    Imported,
    InstanceValue,
    Items,
    Part,
    ScalarValue,
    Value,
    agreed,
)
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.scopes import Function, last_name
from treespec_lsp.pysource.source import PythonFile

_ENVIRONMENT_READERS = ("os.environ.get", "os.getenv", "os.environ.setdefault")
_PARSED_OPTIONS = Imported("argparse.Namespace")


class PathEvaluator(Evaluator):
    """The values in one module, as far as they may be parts of a path.

    Args:
        with_defaults: Whether a default stands for a value that is given at run time.
        others: The evaluators that have been made for other modules on the way here.
    """

    def __init__(
        self,
        file: PythonFile,
        codebase: Codebase,
        with_defaults: bool,
        others: "dict[PythonFile, PathEvaluator] | None" = None,
    ) -> None:
        super().__init__(file)
        self._codebase, self._with_defaults = codebase, with_defaults
        self._others = {file: self} if others is None else others

    def _evaluate(self, node: ast.expr) -> Value:
        if self._with_defaults:
            match node:
                case ast.Call(ast.Attribute(attr="parse_args"), [] | [ast.Name()]):
                    return InstanceValue(_PARSED_OPTIONS)
                case ast.Call(ast.Attribute(attr="parse_known_args"), [] | [ast.Name()]):
                    options = InstanceValue(_PARSED_OPTIONS)
                    return Items("tuple", [Part(node, options), Part(node, None)])
                case ast.Call(callee) if self.dotted(callee) in _ENVIRONMENT_READERS:
                    default = flow.argument_of(node, 1, "default")
                    return self.value(default) if default else ScalarValue(None)
                case ast.BoolOp(ast.Or(), [given, fallback]):
                    value = self.value(given)
                    return self.value(fallback) if value == ScalarValue(None) else value
                case ast.IfExp(test, _, fallback) if "argv" in map(last_name, ast.walk(test)):
                    return self.value(fallback)
        return super()._evaluate(node)

    def _crossing(self, value: Value) -> Value:
        return value

    def _default(self, function: Function, parameter: ast.arg) -> Value:
        default = flow.default_of(function, parameter)
        return self.value(default) if default and self._with_defaults else None

    def _after_uses(self, value: Value, uses: Sequence[ast.expr]) -> Value:
        """Handing on a part of some settings changes none of them."""
        parents = [self.scopes.parents[use] for use in uses]
        is_only_read = all(
            isinstance(p, ast.Subscript) and isinstance(p.ctx, ast.Load) for p in parents
        )
        if isinstance(value, InstanceValue) or is_only_read:
            return value
        return super()._after_uses(value, uses)

    def _set_once(self, targets: Sequence[ast.AST]) -> Value:
        """As in `if path is None: path = DEFAULT`, a path that is `None` is set again."""
        if self._with_defaults and any(isinstance(target, ast.arg) for target in targets):
            values = [self.assigned(target) for target in targets]
            return agreed([value for value in values if value != ScalarValue(None)] or values)
        return super()._set_once(targets)

    def _imported(self, alias: ast.alias) -> Value:
        return self._constant(super()._imported(alias))

    def _attribute(self, owner: Value, name: str) -> Value:
        if not self._is_stored(name):
            match owner:
                case Imported(dotted):
                    return self._constant(Imported(f"{dotted}.{name}"))
                case InstanceValue(cls) if cls == _PARSED_OPTIONS:
                    return self._option_default(name)
                case InstanceValue(Imported(dotted), arguments, _, is_declared):
                    module, found = self._find(dotted)
                    if isinstance(found, Defined):
                        instance = InstanceValue(found, arguments, is_declared=is_declared)
                        return module._field(instance, name)
                case InstanceValue(Defined()) if field := self._field(owner, name):
                    return field
                case Defined(ast.ClassDef() as cls) if constant := self._class_value(cls, name):
                    return constant
        return super()._attribute(owner, name)

    def _own_attribute(self, cls: ast.ClassDef, name: str) -> Value:
        if self._is_stored(name, cls) or self._declaration(cls, name) is None:
            return super()._own_attribute(cls, name)
        made = [self.value(call) for call in self._calls_of(cls)]
        instances = made or [InstanceValue(Defined(cls), is_declared=True)]
        return agreed(self._field(instance, name) for instance in instances)

    def _is_stored(self, attribute: str, cls: ast.ClassDef | None = None) -> bool:
        """Whether the file may set it on a module, on options, or on an instance of `cls`."""
        for use in self.scopes.attributes.get(attribute, ()):
            if not isinstance(use.ctx, ast.Load):
                owner = members.class_of_self(self.scopes, use.value)
                if owner is None or (
                    cls and (owner is cls or cls.name in map(last_name, owner.bases))
                ):
                    return True
        return False

    def _constant(self, imported: Value) -> Value:
        """What another module of the workspace gives that name, if it is plain data."""
        if not isinstance(imported, Imported):
            return imported
        _, value = self._find(imported.dotted)
        return value if isinstance(value, ScalarValue | FilePath | Entries) else imported

    def _find(self, dotted: str) -> tuple["PathEvaluator", Value]:
        """The value of an imported name, and the module whose terms it is in."""
        finder = self._codebase.finder
        parts = finder.absolute_name(dotted, self.path).split(".")
        for length in range(len(parts) - 1, 0, -1):
            location = finder.find(".".join(parts[:length]), self.path)
            if location and location.file and finder.is_workspace(location.file):
                module = self._module(self._codebase.source(location.file))
                value = module._variable(module.scopes.tree, parts[length])
                for name in parts[length + 1 :]:
                    value = module._attribute(value, name)
                return module, value
        return self, None

    def _module(self, file: PythonFile) -> "PathEvaluator":
        if file not in self._others:
            self._others[file] = PathEvaluator(
                file, self._codebase, self._with_defaults, self._others
            )
        return self._others[file]

    def _declaration(self, cls: ast.ClassDef, name: str) -> ast.Assign | ast.AnnAssign | None:
        match [self.scopes.parents[binding] for binding in self.scopes.bound_in(cls, name)]:
            case [ast.Assign() | ast.AnnAssign() as statement]:
                return statement
        return None

    def _class_value(self, cls: ast.ClassDef, name: str) -> Value:
        """What the class's body gives the name, also as `field(default=...)`."""
        statement = self._declaration(cls, name)
        given = statement.value if statement else None
        if isinstance(given, ast.Call) and last_name(given) in ("field", "Field"):
            given = flow.argument_of(given, 0, "default")
        return self.value(given) if given else None

    def _field(self, instance: Value, name: str) -> Value:
        """Of a dataclass or the like, whose body declares its fields."""
        match instance:
            case InstanceValue(Defined(ast.ClassDef() as cls), arguments, _, is_declared):
                statement = self._declaration(cls, name)
            case _:
                return None
        if statement is None or self._is_stored(name, cls):
            return None
        if isinstance(statement, ast.Assign):
            return self._class_value(cls, name)
        positional, keywords = arguments
        if positional and cls.bases:
            return None
        fields = [node for node in cls.body if isinstance(node, ast.AnnAssign)]
        if statement in fields and (given := arguments.get(fields.index(statement), name)):
            return given.value
        is_left_out = is_declared or (positional is not None and keywords is not None)
        return self._class_value(cls, name) if is_left_out and self._with_defaults else None

    def _option_default(self, name: str) -> Value:
        """Of the `argparse` option that is stored under `name`."""
        defaults: list[Value] = []
        for call in self.scopes.calls:
            method = last_name(call)
            if method == "set_defaults" and flow.argument_of(call, None, name):
                return None
            if method == "add_argument" and self._destination(call) == name:
                defaults.append(self._argument_default(call))
        return agreed(defaults)

    def _argument_default(self, call: ast.Call) -> Value:
        default, converter = (flow.argument_of(call, None, key) for key in ("default", "type"))
        value = self.value(default) if default else ScalarValue(None)
        if converter is None or not (
            isinstance(value, ScalarValue) and isinstance(value.value, str)
        ):
            return value
        converted: dict[str, Value] = {"builtins.str": value, "pathlib.Path": FilePath(value.value)}
        return converted.get(self.dotted(converter))

    def _destination(self, call: ast.Call) -> str | None:
        if given := flow.argument_of(call, None, "dest"):
            return text_of(self.value(given))
        flags = [text_of(self.value(argument)) or "" for argument in call.args]
        long_flags = [flag for flag in flags if flag.startswith("--")]
        return next(iter(long_flags or flags), "").lstrip("-").replace("-", "_")
