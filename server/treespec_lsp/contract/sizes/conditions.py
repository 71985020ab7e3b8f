"""Conditions on sizes, in a normal form."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from treespec_lsp.contract.sizes.algebra import apply, from_terms, operands_of, subtract, terms_of
from treespec_lsp.contract.sizes.evaluation import FUNCTIONS
from treespec_lsp.contract.sizes.expressions import (
    COMPARISONS,
    Expression,
    Operation,
    is_integer,
    spell,
)

Bounds: TypeAlias = tuple[float, float]
"""The least and the greatest value; either may be infinite."""


class Range(NamedTuple):
    """Both ends belong to it. `None` is no bound."""

    low: int | None = None
    high: int | None = None

    @property
    def bounds(self) -> Bounds:
        low, high = self
        return -math.inf if low is None else low, math.inf if high is None else high

    def starting_at(self, least: int) -> "Range":
        """Without the values below `least`, unless that leaves none."""
        start = least if self.high is None else min(least, self.high)
        return Range(start if self.low is None else max(self.low, start), self.high)

    def conditions(self, value: Expression) -> Iterator[Expression]:
        """What has to hold for `value` to be in the range."""
        if self.low is not None:
            yield compare("<=", self.low, value)
        if self.high is not None:
            yield compare("<=", value, self.high)


def compare(relation: str, left: Expression, right: Expression) -> Expression:
    """The comparison with no negative term, no common divisor, and `<` only where it is shorter."""
    if not (is_integer(left) and is_integer(right)):
        return apply(relation, left, right)
    # From here on, the sum of `terms` and `constant` is compared with zero.
    terms = terms_of(subtract(left, right))
    constant = int(terms.pop((), 0))
    if relation == "<":
        relation, constant = "<=", constant + 1
    divisor = math.gcd(*map(int, terms.values()))
    if not divisor or (relation != "<=" and constant % divisor):
        return bool(FUNCTIONS[relation](constant, 0))
    first_factors = min(terms, key=lambda factors: list(map(spell, factors)))
    if relation != "<=" and terms[first_factors] < 0:
        divisor = -divisor
    constant = -(-constant // divisor)  # Rounded up.
    terms = {factors: number // divisor for factors, number in terms.items()}
    if relation == "<=" and constant == 1 and min(terms.values()) < 0 < max(terms.values()):
        relation, constant = "<", 0
    terms[()] = constant
    left = from_terms((factors, number) for factors, number in terms.items() if number > 0)
    right = from_terms((factors, -number) for factors, number in terms.items() if number < 0)
    return Operation(relation, (left, right))


def normal_condition(condition: Expression) -> Expression:
    match condition:
        case Operation("not", (Operation("==" | "!=" as relation, (left, right)),)):
            return compare("!=" if relation == "==" else "==", left, right)
        case Operation("not", (Operation("<" | "<=" as relation, (left, right)),)):
            return compare("<=" if relation == "<" else "<", right, left)
        case Operation("and" | "or" as joint, parts):
            return apply(joint, *map(normal_condition, parts))
        case Operation(relation, (left, right)) if relation in COMPARISONS:
            return compare(relation, left, right)
    return condition


def split_conditions(condition: Expression) -> tuple[Expression, ...]:
    return operands_of("and", normal_condition(condition))


def against_zero(condition: Expression) -> tuple[str, Expression] | None:
    """A comparison of integers as `==`, `!=` or `<=`, and what it compares with zero."""
    match condition:
        case Operation(relation, (left, right)) if relation in COMPARISONS:
            if is_integer(left) and is_integer(right):
                if relation == "<":
                    return "<=", apply("+", subtract(left, right), 1)
                return relation, subtract(left, right)
    return None
