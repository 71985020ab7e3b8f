"""A call in a script as the tree that `fit` takes, and the way back from that tree to the code."""

import ast

from treespec_lsp.contract.fit.given import (
    Given,
    GivenCall,
    GivenObject,
    GivenScalar,
    GivenTensor,
    given_entries,
    given_items,
)
from treespec_lsp.contract.fit.misfits import Misfit, Steps
from treespec_lsp.model_calls.classes import exact_class, fields_given
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import (
    Entries,
    InstanceValue,
    Items,
    Part,
    ScalarValue,
    TensorValue,
    Value,
)

_DEEPEST = 100
_MOST_PARTS = 100_000
_FAULTS_OF_A_KEY = ("positional-by-keyword", "unknown-keyword", "unknown-key")


class ScriptCall:
    """One call of a loaded model.

    Args:
        with_dtypes: If false, the dtype of every tensor counts as unknown.
    """

    def __init__(self, script: Script, call: ast.Call, with_dtypes: bool) -> None:
        self._script, self._with_dtypes = script, with_dtypes
        self._parts: dict[Steps, Part] = {}
        self._keys: dict[Steps, ast.expr | ast.keyword] = {}
        positional, keywords = script.values.arguments(call)
        args = None
        if positional is not None:
            args = [self._given((index,), part) for index, part in enumerate(positional)]
        kwargs = None
        if keywords is not None:
            kwargs = {str(name): given for name, given in self._entries((), keywords).items()}
        self.given = GivenCall(args, kwargs)

    def nodes_to(self, misfit: Misfit) -> list[ast.expr | ast.keyword]:
        """The expressions that lead to a fault, outermost first."""
        path = misfit.path
        parts = [self._parts[path[:length]] for length in range(1, len(path) + 1)]
        nodes: list[ast.expr | ast.keyword] = [part.node for part in parts]
        if misfit.kind in _FAULTS_OF_A_KEY:
            nodes[-1] = self._keys[path]
        elif misfit.axis is not None:
            tensor = parts[-1].value
            if isinstance(tensor, TensorValue) and tensor.sizes:
                nodes.append(tensor.sizes[misfit.axis].node)
        return nodes

    def _given(self, path: Steps, part: Part) -> Given:
        self._parts[path] = part
        if len(path) > _DEEPEST or len(self._parts) > _MOST_PARTS:
            return None
        match value := part.value:
            case ScalarValue():
                return GivenScalar(value.value)
            case TensorValue(dtype, sizes):
                numbers = None if sizes is None else [_number(size.value) for size in sizes]
                return GivenTensor(dtype if self._with_dtypes else None, numbers)
            case Items(type_name, parts):
                children = [self._given((*path, index), item) for index, item in enumerate(parts)]
                return given_items(type_name, children)
            case Entries(type_name):
                return given_entries(type_name, self._entries(path, value))
            case InstanceValue(is_converted=False):
                return self._object(path, value)
        return None

    def _entries(self, path: Steps, entries: Entries) -> dict[object, Given]:
        for key, node in entries.key_nodes.items():
            self._keys[(*path, key)] = node
        return {key: self._given((*path, key), part) for key, part in entries.parts.items()}

    def _object(self, path: Steps, instance: InstanceValue) -> GivenObject | None:
        cls = exact_class(self._script, instance)
        if cls is None or cls.kind not in ("dataclass", "namedtuple"):
            return None
        known = self._script.types.registrations_of(cls)
        with_torch = [found for found in known.found if found.registry == "torch"]
        may_have_other_name = (
            not with_torch
            or "torch" in known.uncertain
            or any(found.is_name_computed for found in with_torch)
        )
        parts = fields_given(instance, cls)
        fields = {name: self._given((*path, name), part) for name, part in parts.items()}
        names = [found.name for found in with_torch]
        return GivenObject(cls.name, names, fields, may_have_other_name)


def _number(size: Value) -> int | None:
    return size.value if isinstance(size, ScalarValue) and isinstance(size.value, int) else None
