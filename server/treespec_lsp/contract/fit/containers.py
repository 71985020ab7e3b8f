"""Follows the containers of a call down to its leaves."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treespec_core._internal import LEAF, NONE, Node, UnresolvedRecord, UnresolvedTuple
from treespec_lsp.contract.fit.given import Given, GivenNode, GivenObject, GivenScalar
from treespec_lsp.contract.fit.misfits import Misfit, MisfitKind, Placed, closest
from treespec_lsp.contract.fit.runtimes import Runtime, outline
from treespec_lsp.contract.model import Contract


class ContainerWalk:
    """The `misfits` of the containers, and the `leaves` that have their place in the contract."""

    def __init__(self, inputs: Contract, runtime: Runtime, arguments: Sequence[Placed]) -> None:
        self._inputs, self._runtime = inputs, runtime
        self.misfits: list[Misfit] = []
        self.leaves: list[Placed] = []
        pending = list(reversed(arguments))
        while pending:  # With no recursion, since a tree may be deep.
            pending += reversed(self._visit(pending.pop()))

    def _visit(self, at: Placed) -> list[Placed]:
        """Compares one node, and gives the children to go on with."""
        node, given = self._inputs.nodes[at.node], at.given
        if isinstance(given, GivenObject):
            return self._object(at, node, given)
        if isinstance(given, GivenNode):
            if node is not LEAF and self._runtime.takes_type(self._inputs, at.node, given.node):
                return self._container(at, node, given)
            self._report("wrong-type", at)
        elif given is None or (node.kind is NONE and given == GivenScalar(None)):
            pass
        elif node is LEAF:
            self.leaves.append(at)
        else:
            self._report("wrong-type", at)
        return []

    def _object(self, at: Placed, node: Node, given: GivenObject) -> list[Placed]:
        if node.kind.type not in given.stored_names:
            if not (node.kind.is_custom and given.may_have_other_name):
                self._report("wrong-type", at)
            return []
        if not isinstance(node.kind, UnresolvedRecord | UnresolvedTuple):
            return []
        self._check_unset_fields(at, node, given.fields)
        return self._children_by_name(at, node.kind.names(node) or (), given.fields)

    def _container(self, at: Placed, node: Node, given: GivenNode) -> list[Placed]:
        names, given_names = node.kind.names(node), given.node.kind.names(given.node)
        if names is None or given_names is None or isinstance(node.kind, UnresolvedTuple):
            return self._by_position(at, node, given)
        entries = dict(zip(given_names, given.children, strict=True))
        entries |= dict.fromkeys(unset_fields(given.node), GivenScalar(None))
        reported = len(self.misfits)
        self._check_unset_fields(at, node, entries)
        self._check_keys(at, node, entries)
        if len(self.misfits) == reported and set(names) == set(given_names):
            if list(names) != list(given_names):
                self._check_order(at, node, given_names)
            elif node.kind.settings(node) != given.node.kind.settings(given.node):
                self._report("other-context", at)
        if self._runtime.name == "aotinductor" and list(names) != list(given_names):
            return []  # It takes the leaves in the order given, whatever their keys.
        return self._children_by_name(at, names, entries)

    def _by_position(self, at: Placed, node: Node, given: GivenNode) -> list[Placed]:
        if node.arity != given.node.arity:
            self._report("wrong-length", at)
            return []
        # The context of a namedtuple is its fields, which not every file stores.
        if node.context != given.node.context and not isinstance(node.kind, UnresolvedTuple):
            self._report("other-context", at)
        steps = node.kind.names(node) or range(node.arity)
        children = zip(self._inputs.extents.children(at.node), steps, given.children, strict=True)
        return [Placed(child, (*at.path, step), value) for child, step, value in children]

    def _children_by_name(
        self, at: Placed, names: Iterable[Any], entries: Mapping[Any, Given]
    ) -> list[Placed]:
        children = zip(self._inputs.extents.children(at.node), names, strict=False)
        return [Placed(child, (*at.path, name), entries.get(name)) for child, name in children]

    def _check_unset_fields(self, at: Placed, node: Node, fields: Mapping[Any, Given]) -> None:
        for name in unset_fields(node):
            if fields.get(name) not in (None, GivenScalar(None)):
                self.misfits.append(Misfit("field-was-none", at.node, (*at.path, name), at.given))

    def _check_keys(self, at: Placed, node: Node, entries: Mapping[Any, Given]) -> None:
        names = [*(node.kind.names(node) or ()), *unset_fields(node)]
        missing = [name for name in names if name not in entries]
        known = set(names)
        for key in entries:
            if key not in known:
                meant = closest(key, missing)
                if meant:
                    missing.remove(meant)
                path = (*at.path, key)
                self.misfits.append(Misfit("unknown-key", at.node, path, at.given, meant=meant))
        if missing:
            self.misfits.append(Misfit("missing-keys", at.node, at.path, at.given, keys=missing))

    def _check_order(self, at: Placed, node: Node, given_names: Sequence[Any]) -> None:
        """A value has to fit under its own key anyway, so the contract can stand in for it."""
        children = self._inputs.extents.children(at.node)
        by_name = dict(zip(node.kind.names(node) or (), children, strict=True))
        given = [outline(self._inputs, by_name[name]) for name in given_names]
        if not self._runtime.takes_key_order(self._inputs, at.node, given):
            self._report("key-order", at)

    def _report(self, kind: MisfitKind, at: Placed) -> None:
        self.misfits.append(Misfit(kind, *at))


def unset_fields(node: Node) -> list[str]:
    """The fields of a dataclass that hold `None`, and so are a part of its node."""
    settings = node.kind.settings(node) if node.kind.has_tags else {}
    return [name for name, value in settings.items() if value is None]
