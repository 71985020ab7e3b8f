"""Builds expressions in a normal form, so that most equal ones compare equal.

A sum is a list of products, each with its number first, sorted by their text.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from treespec_lsp.contract.sizes.evaluation import (
    FUNCTIONS,
    LARGEST_NUMBER,
    UndecidedError,
    evaluate,
)
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Operation,
    Symbol,
    Unreadable,
    is_integer,
    spell,
    symbols_in,
)

Factors: TypeAlias = tuple[Expression, ...]
Term: TypeAlias = tuple[Factors, int | float]
"""The factors of a product, and its coefficient. A constant has no factors."""

Terms: TypeAlias = dict[Factors, int | float]
Rewrite: TypeAlias = Callable[[Expression], Expression]

_NUMBERS = (int, float)
_MOST_TERMS_MULTIPLIED_OUT = 64
_LARGEST_POWER_MULTIPLIED_OUT = 4


def apply(operator: str, *operands: Expression) -> Expression:
    """The operation in normal form."""
    if all(isinstance(operand, _NUMBERS) for operand in operands):
        return _on_numbers(Operation(operator, operands))
    if operator == "+":
        return from_terms(term for operand in operands for term in terms_of(operand).items())
    if operator == "*":
        return _product(operands)
    if operator in ("max", "min", "and", "or"):
        parts = {part for operand in operands for part in operands_of(operator, operand)}
        ordered = tuple(sorted(parts, key=spell))
        return Operation(operator, ordered) if len(ordered) > 1 else ordered[0]
    match operator, operands:
        case "//" | "%", (dividend, int(divisor)) if divisor > 0 and is_integer(dividend):
            return divide(operator, dividend, divisor)
        case "**", (Symbol() | InputValue() as base, int(exponent)):
            if 1 <= exponent <= _LARGEST_POWER_MULTIPLIED_OUT:
                return _product((base,) * exponent)
        case "&", (int(mask), value) | (value, int(mask)):
            keeps_lowest_bits = mask > 0 and mask & (mask + 1) == 0
            if keeps_lowest_bits and is_integer(value):
                return divide("%", value, mask + 1)
        case "if", (bool(condition), then, otherwise):
            return then if condition else otherwise
    return Operation(operator, operands)


def _on_numbers(operation: Operation) -> Expression:
    try:
        number: int | float = evaluate(operation, {})
    except (UndecidedError, ZeroDivisionError):
        return operation
    return number


def _product(operands: tuple[Expression, ...]) -> Expression:
    product: list[Term] = [((), 1)]
    for operand in operands:
        terms = terms_of(operand).items()
        if len(product) * len(terms) > _MOST_TERMS_MULTIPLIED_OUT:
            return Operation("*", operands)
        product = [(own + other, a * b) for own, a in product for other, b in terms]
        if any(abs(number) > LARGEST_NUMBER for _, number in product):
            return Unreadable("a number that is too large")
    return from_terms((tuple(sorted(factors, key=spell)), number) for factors, number in product)


def divide(operator: str, dividend: Expression, divisor: Expression) -> Expression:
    """`//` or `%` of integers. The terms that the positive `divisor` divides are taken out."""
    divided, others = [], []
    divisor_terms = list(terms_of(divisor).items())
    for term in terms_of(dividend).items():
        quotient = _exact_quotient(term, divisor_terms[0]) if len(divisor_terms) == 1 else None
        if quotient is None:
            others.append(term)
        else:
            divided.append(quotient)
    rest = from_terms(others)
    of_rest: Expression
    if rest == 0:
        of_rest = 0
    elif isinstance(rest, int) and isinstance(divisor, int):
        of_rest = FUNCTIONS[operator](rest, divisor)
    else:
        of_rest = Operation(operator, (rest, divisor))
    if operator == "%" or not divided:
        return of_rest
    return apply("+", from_terms(divided), of_rest)


def _exact_quotient(dividend: Term, divisor: Term) -> Term | None:
    (factors, number), (divisor_factors, divisor_number) = dividend, divisor
    if number % divisor_number:
        return None
    if divisor_factors:
        if Counter(divisor_factors) - Counter(factors):
            return None
        factors = tuple((Counter(factors) - Counter(divisor_factors)).elements())
    return factors, number // divisor_number


def subtract(left: Expression, right: Expression) -> Expression:
    negated = ((factors, -number) for factors, number in terms_of(right).items())
    return from_terms([*terms_of(left).items(), *negated])


def solve(expression: Expression, symbol: Symbol) -> tuple[int, Expression] | None:
    """`a` and `b`, if `expression` is `a*symbol + b` and `b` does not depend on `symbol`."""
    terms = terms_of(expression)
    factor = terms.pop((symbol,), 0)
    rest = from_terms(terms.items())
    is_linear = factor and is_integer(expression) and symbol not in symbols_in(rest)
    return (int(factor), rest) if is_linear else None


def operands_of(operator: str, expression: Expression) -> tuple[Expression, ...]:
    """The parts that `operator` joins; the expression alone if it is something else."""
    if isinstance(expression, Operation) and expression.operator == operator:
        return expression.operands
    return (expression,)


def terms_of(expression: Expression) -> Terms:
    if isinstance(expression, _NUMBERS):
        return {(): expression}
    if not isinstance(expression, Operation) or expression.operator not in ("+", "*"):
        return {(expression,): 1}
    terms: Terms = {}
    for term in operands_of("+", expression):
        parts = operands_of("*", term)
        factors = tuple([part for part in parts if not isinstance(part, _NUMBERS)])
        number = math.prod([part for part in parts if isinstance(part, _NUMBERS)])
        terms[factors] = terms.get(factors, 0) + number
    return terms


def from_terms(terms: Iterable[Term]) -> Expression:
    """Their sum: the positive products, then the negative ones, then the constant."""
    totals: Terms = {}
    for factors, number in terms:
        totals[factors] = totals.get(factors, 0) + number

    def place(factors: Factors) -> tuple[bool, bool, list[str]]:
        return not factors, totals[factors] < 0, list(map(spell, factors))

    products: list[Expression] = []
    for factors in sorted(totals, key=place) if len(totals) > 1 else totals:
        number = totals[factors]
        if number:
            parts = factors if number == 1 and factors else (number, *factors)
            products.append(parts[0] if len(parts) == 1 else Operation("*", parts))
    if len(products) > 1:
        return Operation("+", tuple(products))
    return products[0] if products else 0


def once_for_each_operation(rewrite: Rewrite) -> Rewrite:
    """`rewrite`, which is then called once for a part that several expressions share."""
    results: dict[str, Expression] = {}

    def remembering(expression: Expression) -> Expression:
        if not isinstance(expression, Operation):
            return rewrite(expression)
        if expression.text not in results:
            results[expression.text] = rewrite(expression)
        return results[expression.text]

    return remembering


def substitution(value_of: Callable[[Symbol | InputValue], Expression]) -> Rewrite:
    """A function that replaces each symbol and input of an expression, in normal form."""

    @once_for_each_operation
    def substitute(expression: Expression) -> Expression:
        if isinstance(expression, Operation):
            return apply(expression.operator, *map(substitute, expression.operands))
        if isinstance(expression, (Symbol, InputValue)):
            return value_of(expression)
        return expression

    return substitute


def symbol_replacer(values: Mapping[Symbol, Expression]) -> Rewrite:
    """`replace_symbols`, for many expressions."""
    substitute = substitution(
        lambda part: values.get(part, part) if isinstance(part, Symbol) else part
    )

    def replace(expression: Expression) -> Expression:
        if values.keys().isdisjoint(symbols_in(expression)):
            return expression
        return substitute(expression)

    return replace


def replace_symbols(expression: Expression, values: Mapping[Symbol, Expression]) -> Expression:
    return symbol_replacer(values)(expression)


def quotient_replacer(numbers: Mapping[Expression, int]) -> Rewrite:
    """A function that puts in the number for each of these quotients, and for its remainder."""

    @once_for_each_operation
    def replace(expression: Expression) -> Expression:
        if not numbers or not isinstance(expression, Operation):
            return expression
        if expression in numbers:
            return numbers[expression]
        if expression.operator == "%":
            dividend, divisor = expression.operands
            quotient = Operation("//", (dividend, divisor))
            if quotient in numbers:
                return subtract(dividend, apply("*", numbers[quotient], divisor))
        return apply(expression.operator, *map(replace, expression.operands))

    return replace
