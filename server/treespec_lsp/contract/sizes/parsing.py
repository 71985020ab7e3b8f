"""Reads sizes and guards, in sympy's constructor notation or as Python. Nothing is evaluated."""

import ast
import warnings
from functools import lru_cache

from treespec_lsp.contract.sizes.algebra import apply, subtract
from treespec_lsp.contract.sizes.expressions import Expression, InputValue, Symbol, Unreadable

_LONGEST_TEXT = 10_000
_DEEPEST = 40
_LARGEST = 1 << 64
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.And: "and", ast.Or: "or",
}  # fmt: skip
_MIRRORED: dict[type, str] = {ast.Gt: "<", ast.GtE: "<="}
_RELATIONS = {
    "Equality": ast.Eq(), "Unequality": ast.NotEq(), "LessThan": ast.LtE(),
    "StrictLessThan": ast.Lt(), "GreaterThan": ast.GtE(), "StrictGreaterThan": ast.Gt(),
}  # fmt: skip
_BINARY_FUNCTIONS = {
    "FloorDiv": "//", "CleanDiv": "//", "floordiv": "//", "Mod": "%", "PythonMod": "%", "mod": "%",
    "Rational": "/", "IntTrueDiv": "/", "FloatTrueDiv": "/", "Pow": "**", "PowByNatural": "**",
    "FloatPow": "**",
}  # fmt: skip
_FUNCTIONS = {
    "Add": "+", "Mul": "*", "Max": "max", "sym_max": "max", "Min": "min", "sym_min": "min",
    "Abs": "abs", "ToFloat": "float", "sym_float": "float", "FloorToInt": "floor",
    "CeilToInt": "ceil", "ceiling": "ceil", "TruncToInt": "trunc", "RoundToInt": "round",
    "_sym_sqrt": "sqrt", "OpaqueUnaryFn_sqrt": "sqrt", "And": "and", "Or": "or", "Not": "not",
}  # fmt: skip


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """What cannot be read becomes `Unreadable`, and a function that we do not know is kept."""
    if len(text) <= _LONGEST_TEXT:
        try:
            with warnings.catch_warnings(action="ignore"):
                return _read(ast.parse(text.strip(), mode="eval").body, _DEEPEST)
        except (SyntaxError, ValueError, TypeError, ArithmeticError, MemoryError, RecursionError):
            pass
    return Unreadable(text[:_LONGEST_TEXT])


def _read(node: ast.expr, depth: int) -> Expression:
    def read(child: ast.expr) -> Expression:
        return _read(child, depth - 1)

    if not depth:
        raise RecursionError
    match node:
        case ast.Constant(int() | float() as number) if abs(number) < _LARGEST:
            return number
        case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
            return Symbol(name)
        case ast.Call(ast.Name("Integer" | "Identity"), [inner]):
            return read(inner)
        case ast.Call(ast.Name("Float"), [ast.Constant(str() | float() as digits)]) if (
            abs(float(digits)) < _LARGEST
        ):
            return float(digits)
        case ast.Subscript(ast.Call(ast.Attribute(owner, "size"), []), ast.Constant(int(axis))) if (
            path := _input_path(owner)
        ):
            return InputValue(path, axis)
        case ast.Subscript() | ast.Attribute() if path := _input_path(node):
            return InputValue(path, None)
        case ast.UnaryOp(ast.USub(), operand):
            return apply("*", -1, read(operand))
        case ast.UnaryOp(ast.Not(), operand):
            return apply("not", read(operand))
        case ast.BinOp(left, ast.Sub(), right):
            return subtract(read(left), read(right))
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return apply(_OPERATORS[type(operator)], read(left), read(right))
        case ast.BoolOp(joint, parts):
            return apply(_OPERATORS[type(joint)], *map(read, parts))
        case ast.IfExp(condition, then, otherwise):
            return apply("if", read(condition), read(then), read(otherwise))
        case ast.Compare(first, relations, others):
            sides = [read(side) for side in (first, *others)]
            links = list(map(_comparison, relations, sides, sides[1:]))
            return links[0] if len(links) == 1 else apply("and", *links)
        case ast.Call(ast.Name(name), [left, right]) if name in _RELATIONS:
            return _comparison(_RELATIONS[name], read(left), read(right))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(), name), [_, *_] as given, []):
            if name in _BINARY_FUNCTIONS and len(given) == 2:
                return apply(_BINARY_FUNCTIONS[name], *map(read, given))
            return apply(_FUNCTIONS.get(name, name), *map(read, given))
    return Unreadable(ast.unparse(node))


def _comparison(relation: ast.cmpop, left: Expression, right: Expression) -> Expression:
    if type(relation) in _MIRRORED:
        return apply(_MIRRORED[type(relation)], right, left)
    if type(relation) not in _OPERATORS:
        raise ValueError
    return apply(_OPERATORS[type(relation)], left, right)


def _input_path(node: ast.expr) -> tuple[object, ...] | None:
    """The steps of `L['batch'].extras['cost']`, where `L` holds the arguments."""
    steps: list[object] = []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Subscript(owner, ast.Constant(key)):
                steps.append(key)
            case ast.Attribute(owner, name):
                steps.append(name)
            case _:
                return None
        node = owner
    return tuple(reversed(steps)) if node.id == "L" else None
