"""Which statements set an attribute or an item, and which read it."""

import ast
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from treespec_lsp.model_calls.flow import start_of
from treespec_lsp.pysource.scopes import Function, Scopes, last_name

_Member = ast.Attribute | ast.Subscript


class MemberUses(NamedTuple):
    stores: list[ast.expr]
    reads: list[ast.expr]


class Slots:
    """The places of one module such as `app.state.model` and `models["a"]`."""

    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes

    def uses_of(self, read: _Member) -> MemberUses | None:
        """`None` unless the module sets the place, and only ever by a literal key."""
        key = _key_of(read)
        if key not in self._stored_keys or (owner := self._owner_of(read)) is None:
            return None
        uses = self._uses[owner, type(read), key]
        is_set_by_other_keys = self._uses[owner, type(read), None].stores
        return uses if uses.stores and not is_set_by_other_keys else None

    @cached_property
    def _members(self) -> list[_Member]:
        return [node for node in self._scopes.parents if isinstance(node, _Member)]

    @cached_property
    def _stored_keys(self) -> set[Hashable]:
        stores = (node for node in self._members if not isinstance(node.ctx, ast.Load))
        return {_key_of(node) for node in stores if not is_on_self(node)} - {None}

    @cached_property
    def _uses(self) -> dict[tuple[Hashable, type, Hashable], MemberUses]:
        found: dict[tuple[Hashable, type, Hashable], MemberUses]
        found = defaultdict(lambda: MemberUses([], []))
        for node in self._members:
            key = _key_of(node)
            if key is None or key in self._stored_keys:
                uses = found[self._owner_of(node), type(node), key]
                (uses.reads if isinstance(node.ctx, ast.Load) else uses.stores).append(node)
        return found

    def _owner_of(self, member: _Member) -> Hashable:
        """A variable that is bound once, or an attribute by its name."""
        match member.value:
            case ast.Attribute(inner, name):
                return class_of_self(self._scopes, inner), name
            case ast.Name() as variable if len(bindings := self._scopes.bindings(variable)) == 1:
                return bindings[0]
        return None


def is_on_self(member: ast.expr) -> bool:
    return isinstance(member, ast.Attribute) and getattr(member.value, "id", "") == "self"


def class_of_self(scopes: Scopes, node: ast.expr) -> ast.ClassDef | None:
    if isinstance(node, ast.Name) and node.id == "self":
        match scopes.bindings(node):
            case [ast.arg() as parameter]:
                owner = scopes.scope_of(scopes.scope_of(parameter))
                return owner if isinstance(owner, ast.ClassDef) else None
    return None


def attribute_source(
    scopes: Scopes, cls: ast.ClassDef, name: str
) -> ast.FunctionDef | MemberUses | None:
    """The method of that name, or the uses of the attribute if only the class itself sets it."""
    family = {cls.name: cls}
    for other in sorted(scopes.classes, key=start_of):
        if not family.keys().isdisjoint(map(last_name, other.bases)):
            family.setdefault(other.name, other)
    uses = MemberUses([], [])
    for use in scopes.attributes.get(name, ()):
        owner = class_of_self(scopes, use.value)
        if owner is not None and owner.name not in family:
            continue
        if isinstance(use.ctx, ast.Load):
            uses.reads.append(use)
        elif owner is cls:
            uses.stores.append(use)
        else:
            return None
    members = [node for each in family.values() for node in scopes.bound_in(each, name)]
    match members:
        case [ast.FunctionDef() as method] if method in cls.body and not uses.stores:
            return method
    return None if any(isinstance(member, Function) for member in members) else uses


def _key_of(member: _Member) -> Hashable:
    if isinstance(member, ast.Attribute):
        return member.attr
    return member.slice.value if isinstance(member.slice, ast.Constant) else None
