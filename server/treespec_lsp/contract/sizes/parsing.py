"""Reads sizes and guards, in sympy's constructor notation or as Python. Nothing is evaluated."""

import ast
import contextlib
import keyword
import re
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache

from treespec_lsp.contract.sizes.algebra import apply, replace_symbols, subtract
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Symbol,
    Unreadable,
    spell,
    symbols_in,
)

LONGEST_KEPT_TEXT = 10_000
"""A text that cannot be read is cut to this length."""

_LONGEST_TEXT = 100_000
_DEEPEST = 40
_MOST_TERMS = 1000
_LARGEST_NUMBER = 1 << 64
_FAILURES = (SyntaxError, ValueError, TypeError, ArithmeticError, MemoryError, RecursionError)
_BRACKET_NAME = "__bracket"
_BRACKET_OR_STRING = re.compile(
    r"""(?P<end>\)) | (?P<group>\((?<![\w\])]\()) | (?P<call>\()
    | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" """,
    re.VERBOSE,
)
_OPERATORS: dict[type, str] = {
    ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**", ast.BitAnd: "&",
    ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "LShift", ast.RShift: "RShift", ast.And: "and",
    ast.Or: "or", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: "StrictGreaterThan", ast.GtE: "GreaterThan",
}  # fmt: skip
_BINARY_FUNCTIONS = {
    "FloorDiv": "//", "CleanDiv": "//", "floordiv": "//", "Mod": "%", "PythonMod": "%", "mod": "%",
    "Rational": "/", "IntTrueDiv": "/", "FloatTrueDiv": "/", "Pow": "**", "PowByNatural": "**",
    "FloatPow": "**", "BitwiseFn_bitwise_and": "&", "BitwiseFn_bitwise_or": "|",
    "BitwiseFn_bitwise_xor": "^", "Equality": "==", "Unequality": "!=", "LessThan": "<=",
    "StrictLessThan": "<",
}  # fmt: skip
_FUNCTIONS = {
    "Add": "+", "Mul": "*", "Max": "max", "sym_max": "max", "Min": "min", "sym_min": "min",
    "Abs": "abs", "ToFloat": "float", "sym_float": "float", "FloorToInt": "floor",
    "CeilToInt": "ceil", "ceiling": "ceil", "TruncToInt": "trunc", "RoundToInt": "round",
    "_sym_sqrt": "sqrt", "OpaqueUnaryFn_sqrt": "sqrt", "And": "and", "Or": "or", "Not": "not",
}  # fmt: skip
# Functions that are written with other operators, by their name and number of arguments.
_DEFINITIONS: dict[tuple[str, int], Callable[..., Expression]] = {
    ("StrictGreaterThan", 2): lambda a, b: apply("<", b, a),
    ("GreaterThan", 2): lambda a, b: apply("<=", b, a),
    ("LShift", 2): lambda a, b: apply("*", a, apply("**", 2, b)),
    ("RShift", 2): lambda a, b: apply("//", a, apply("**", 2, b)),
    ("ModularIndexing", 3): lambda a, b, c: apply("%", apply("//", a, b), c),
    ("Where", 3): lambda condition, a, b: apply("if", condition, a, b),
}


@lru_cache(maxsize=4096)  # The tensors of a graph repeat a few sizes.
def parse(text: str) -> Expression:
    """What cannot be read becomes `Unreadable`, and a function that we do not know is kept."""
    return _Parser().parse(text)


def parse_all(texts: Iterable[str]) -> list[Expression]:
    """As `parse` of each, but faster for guards, which have most of their parts in common."""
    return list(map(_Parser().parse, texts))


def unparse(expression: Expression) -> str:
    """A text for `parse`. JAX lets a size have a name such as `in`, which has to be quoted."""
    quoted: dict[Symbol, Expression] = {
        symbol: Symbol(f"Symbol({symbol.name!r})")
        for symbol in symbols_in(expression)
        if keyword.iskeyword(symbol.name)
    }
    return spell(replace_symbols(expression, quoted))


def is_well_formed(text: str) -> bool:
    """Whether `text` is an expression at all, if perhaps none that `parse` understands."""
    with_keywords_as_names = re.sub(rf"\b({'|'.join(keyword.kwlist)})\b", "name", text)
    return _is_python(text) or _is_python(with_keywords_as_names)


def _is_python(text: str) -> bool:
    try:
        _syntax_tree(text.strip())
    except (SyntaxError, ValueError):
        return False
    except (MemoryError, RecursionError):
        pass
    return True


def _syntax_tree(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode="eval").body


class _Parser:
    """Reads each part of its texts once.

    Most of the time for a long guard would go into Python's own parser. So each bracket is first
    replaced by a name, and its inside is parsed only when that name is met for the first time.
    """

    def __init__(self) -> None:
        self._source = b""
        # By its source: each part that was read, and the depth at which that was allowed.
        self._parts: dict[bytes, tuple[Expression, int]] = {}
        self._bracket_names: dict[str, str] = {}
        self._bracket_texts: dict[str, str] = {}

    def parse(self, text: str) -> Expression:
        if len(text) <= _LONGEST_TEXT and _BRACKET_NAME not in text:
            # Python counts a node's columns from the start of its line.
            line = " ".join(text.splitlines())
            # A part that cannot be read is kept as text, which needs its brackets.
            for source in dict.fromkeys([self._with_named_brackets(line), line]):
                with contextlib.suppress(*_FAILURES):
                    return self._read_source(source, 1)
        return Unreadable(text[:LONGEST_KEPT_TEXT])

    def _with_named_brackets(self, text: str) -> str:
        """Each outermost bracket that is no call becomes a name."""
        pieces: list[str] = []
        copied = start = 0
        is_call: list[bool] = []
        open_groups = 0
        for token in _BRACKET_OR_STRING.finditer(text):
            if token.lastgroup == "call":
                is_call.append(True)
            elif token.lastgroup == "group":
                is_call.append(False)
                open_groups += 1
                if open_groups == 1:
                    start = token.start()
            elif token.lastgroup == "end" and is_call and not is_call.pop():
                open_groups -= 1
                if not open_groups:
                    pieces += text[copied:start], self._name_of(text[start + 1 : token.start()])
                    copied = token.end()
        return " ".join([*pieces, text[copied:]])

    def _name_of(self, inside: str) -> str:
        name = self._bracket_names.setdefault(inside, f"{_BRACKET_NAME}{len(self._bracket_names)}")
        self._bracket_texts[name] = inside
        return name

    def _read_source(self, source: str, depth: int) -> Expression:
        source = source.strip()
        outer, self._source = self._source, source.encode()
        try:
            return self._read(_syntax_tree(source), depth)
        finally:
            self._source = outer

    def _read(self, node: ast.expr, depth: int) -> Expression:
        if depth > _DEEPEST:
            raise RecursionError
        source = self._source[node.col_offset : node.end_col_offset]
        known = self._parts.get(source)
        if known is None or known[1] < depth:
            known = self._parts[source] = self._read_new(node, depth + 1), depth
        return known[0]

    def _read_new(self, node: ast.expr, depth: int) -> Expression:
        """`depth` is that of the node's children."""

        def read(*children: ast.expr) -> list[Expression]:
            return [self._read(child, depth) for child in children]

        match node:
            case ast.Name(name) if name in self._bracket_texts:
                inside = self._with_named_brackets(self._bracket_texts[name])
                return self._read_source(inside, depth - 1)
            case ast.BinOp(_, ast.Add() | ast.Sub(), _):
                return self._sum(node, depth)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _call(_OPERATORS[type(operator)], read(left, right))
            case ast.UnaryOp(ast.USub(), operand):
                return apply("*", -1, *read(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return apply("not", *read(operand))
            case ast.BoolOp(joint, parts):
                return apply(_OPERATORS[type(joint)], *read(*parts))
            case ast.IfExp(condition, then, otherwise):
                return apply("if", *read(condition, then, otherwise))
            case ast.Compare(first, relations, others):
                sides = read(first, *others)
                links = list(map(_comparison, relations, sides, sides[1:]))
                return links[0] if len(links) == 1 else apply("and", *links)
            case ast.Call(ast.Name("Symbol" | "Float"), [ast.Constant(str() | float())]):
                return _atom(node)
            case ast.Call(ast.Name("Integer" | "Identity"), [inner]):
                return self._read(inner, depth)
            case ast.Call(ast.Name("Piecewise"), [_, *_] as pieces, []):
                return self._piecewise(pieces, depth)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(), name), [_, *_] as given, []):
                return _call(name, read(*given))
        return _atom(node)

    def _sum(self, node: ast.expr, depth: int) -> Expression:
        """Python nests a sum as deep as it has terms, so it is read in a loop."""
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            term = self._read(node.right, depth)
            terms.append(subtract(0, term) if isinstance(node.op, ast.Sub) else term)
            if len(terms) > _MOST_TERMS:
                raise RecursionError
            node = node.left
        return apply("+", self._read(node, depth), *reversed(terms))

    def _piecewise(self, pieces: list[ast.expr], depth: int) -> Expression:
        """The value of the first pair whose condition holds. torch takes the last for granted."""
        match pieces:
            case [ast.Call(ast.Name("ExprCondPair"), [value, _])]:
                return self._read(value, depth)
            case [ast.Call(ast.Name("ExprCondPair"), [value, condition]), *others]:
                parts = self._read(condition, depth), self._read(value, depth)
                return apply("if", *parts, self._piecewise(others, depth + 1))
        raise ValueError


def _call(name: str, operands: list[Expression]) -> Expression:
    if name.startswith(_BRACKET_NAME):
        raise ValueError
    if (name, len(operands)) in _DEFINITIONS:
        return _DEFINITIONS[name, len(operands)](*operands)
    if name in _BINARY_FUNCTIONS and len(operands) == 2:
        return apply(_BINARY_FUNCTIONS[name], *operands)
    return apply(_FUNCTIONS.get(name, name), *operands)


def _comparison(relation: ast.cmpop, left: Expression, right: Expression) -> Expression:
    if type(relation) not in _OPERATORS:
        raise ValueError
    return _call(_OPERATORS[type(relation)], [left, right])


def _atom(node: ast.expr) -> Expression:
    """A number, a symbol or an input."""
    match node:
        case ast.Constant(int() | float() as number) if abs(number) < _LARGEST_NUMBER:
            return number
        case ast.Call(ast.Name("Float"), [ast.Constant(str() | float() as digits)]):
            if abs(float(digits)) < _LARGEST_NUMBER:
                return float(digits)
        case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
            return Symbol(name)
        case ast.Subscript(ast.Call(ast.Attribute(owner, "size"), []), ast.Constant(int(axis))):
            if path := _input_path(owner):
                return InputValue(path, axis)
        case ast.Subscript() | ast.Attribute():
            if path := _input_path(node):
                return InputValue(path, None)
    text = ast.unparse(node)
    if _BRACKET_NAME in text:
        raise ValueError
    return Unreadable(text)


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
