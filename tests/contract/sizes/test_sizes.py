"""Python's own evaluation of generated conditions is the judge."""

import itertools
import random

import pytest

from treespec_lsp.contract.signature.guards import in_normal_form, shorten
from treespec_lsp.contract.signature.multiples import Multiple, find_multiple, simplifier
from treespec_lsp.contract.sizes.conditions import Range, normal_condition
from treespec_lsp.contract.sizes.evaluation import evaluate, holds
from treespec_lsp.contract.sizes.expressions import Symbol, Unreadable, spell
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.contract.sizes.solver import Solver

A, B = Symbol("A"), Symbol("B")


def number(rng, depth):
    if not depth or rng.random() < 0.25:
        return rng.choice(["A", "B", "A", "B", str(rng.randint(0, 9))])
    left, right = number(rng, depth - 1), number(rng, depth - 1)
    divisor = rng.choice(["2", "3", "4", "(B + 1)", "(2*A + 2)"])
    return rng.choice(
        [
            *(f"({left} {operator} {right})" for operator in "+-*"),
            *(f"({left} {operator} {divisor})" for operator in ("//", "%")),
            *(f"{function}({left}, {right})" for function in ("max", "min")),
        ]
    )


def condition(rng):
    text = f"{number(rng, 2)} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {number(rng, 1)}"
    return rng.choice([text] * 6 + [f"not {text}", f"{text} or A == 3", f"{text} and B != 1"])


def cases(seed):
    rng = random.Random(seed)
    lows = [rng.randint(0, 3) for _ in "AB"]
    ranges = {
        it: Range(low, rng.choice([None, low + 9])) for it, low in zip((A, B), lows, strict=True)
    }
    values = [range(low, 14 if high is None else high + 1) for low, high in ranges.values()]
    return rng, ranges, [{A: a, B: b} for a, b in itertools.product(*values)]


def in_python(texts, point):
    return all(eval(text, {"A": point[A], "B": point[B]}) for text in texts)


def is_within(point, ranges):
    return all(ends.bounds[0] <= point[it] <= ends.bounds[1] for it, ends in ranges.items())


@pytest.mark.parametrize("seed", range(60))
def test_the_normal_form_and_its_text_keep_the_meaning(seed):
    rng, _, points = cases(seed)
    text = condition(rng)
    normal = normal_condition(parse(text))

    for point in points:
        assert holds(normal, point) == in_python([text], point) == in_python([spell(normal)], point)
    assert normal_condition(parse(spell(normal))) == normal


@pytest.mark.parametrize("seed", range(80))
def test_a_proof_has_no_counterexample_and_a_witness_is_one(seed):
    rng, ranges, points = cases(seed)
    wanted, guard = condition(rng), condition(rng)

    verdict = Solver().decide(parse(wanted), ranges, in_normal_form([parse(guard)]))

    failing = [it for it in points if in_python([guard], it) and not in_python([wanted], it)]
    assert not (verdict.is_proved and failing)
    if verdict.witness is not None and verdict.witness.keys() == {A, B}:
        assert is_within(verdict.witness, ranges)
        assert in_python([guard], verdict.witness)
        assert not in_python([wanted], verdict.witness)
    assert verdict.witness is not None or not failing


@pytest.mark.parametrize("seed", range(40))
def test_shortening_allows_the_same_sizes(seed):
    rng, ranges, points = cases(seed)
    texts = [condition(rng) for _ in range(2)]

    narrowed, guards = shorten(ranges, in_normal_form(list(map(parse, texts))))

    for point in points:
        is_allowed = is_within(point, narrowed) and all(holds(it, point) for it in guards)
        assert is_allowed == in_python(texts, point)


@pytest.mark.parametrize(
    "spellings",
    [
        {"(14*A) // 7": "2*A", "(14.0*A) // 7": "(14.0*A) // 7"},
        {"(22.0*A) // 11": "(22.0*A) // 11", "(22*A) // 11": "2*A"},
    ],
)
def test_a_size_does_not_depend_on_those_read_before_it(spellings):
    assert {text: spell(parse(text)) for text in spellings} == spellings


@pytest.mark.parametrize("seed", range(60))
def test_knowing_of_multiples_changes_no_value(seed):
    rng, ranges, points = cases(seed)
    steps = {A: rng.randint(2, 6), B: rng.randint(2, 4)}
    multiples = {it: Multiple(step, rng.choice([0, 0, 1])) for it, step in steps.items()}
    stated = [spell(multiple.guard(it)) for it, multiple in multiples.items()]
    size, texts = number(rng, 3), [*stated, condition(rng)]

    simpler = simplifier(multiples, ranges)(parse(size))
    narrowed, guards = shorten(ranges, in_normal_form(list(map(parse, texts))))

    for point in points:
        if in_python(stated, point):
            assert evaluate(simpler, point) == evaluate(parse(size), point)
        is_allowed = is_within(point, narrowed) and all(holds(it, point) for it in guards)
        assert is_allowed == in_python(texts, point) or 0 in point.values()


@pytest.mark.parametrize(
    ("guards", "found"),
    [
        (["A % 4 == 0", "(A // 4) % 2 != 1"], Multiple(8, 0)),
        (["(A + 1) % 3 == 0", "A != 5"], Multiple(3, 2)),
        (["A % 4 == 0 or 100 < A"], None),
        (["A % 4 < 2"], None),
    ],
)
def test_a_multiple_counts_only_if_it_holds_for_every_size(guards, found):
    assert find_multiple(A, Range(0), in_normal_form(list(map(parse, guards)))) == found


@pytest.mark.parametrize(
    ("wanted", "guards"),
    [
        ("A % 2 == 0", ["A % 4 == 0"]),
        ("A == 4*(A // 4)", ["A % 4 == 0"]),
        ("A != B", ["A < B"]),
        ("A*B >= A", []),
        ("(A*B) % A == 0", []),
    ],
)
def test_what_holds_for_every_size_is_proved(wanted, guards):
    ranges = dict.fromkeys((A, B), Range(2))

    assert (
        Solver().decide(parse(wanted), ranges, in_normal_form(list(map(parse, guards)))).is_proved
    )


def test_a_witness_is_the_smallest_and_may_be_far_away():
    assert Solver().decide(parse("A != 1000003"), {A: Range(0)}, []).witness == {A: 1000003}
    assert Solver().decide(parse("A <= 32"), {A: Range(0, 64)}, []).witness == {A: 33}


@pytest.mark.parametrize("text", ["A*A != 2*B*B", "mystery(A) == 1"])
def test_what_cannot_be_decided_is_neither_proved_nor_refuted(text):
    assert Solver().decide(parse(text), dict.fromkeys((A, B), Range(1)), []) == (False, None)


def test_sympy_and_python_notation_agree():
    symbol = "Symbol('s0', positive=True, integer=True)"

    assert parse(f"Add(Integer(1), Mul(Integer(2), {symbol}))") == parse("2*s0 + 1")
    assert parse(f"GreaterThan(FloorDiv({symbol}, Integer(2)), Integer(3))") == parse(
        "3 <= s0 // 2"
    )


@pytest.mark.parametrize(
    "text", ["(" * 5000, "1 +" * 3000 + "1", "-" * 100 + "A", "\0", "Float('x')", "9" * 20_000]
)
def test_a_text_that_is_no_expression_is_kept_unread(text):
    assert isinstance(parse(text), Unreadable)


def test_nothing_is_run_and_no_number_grows_without_end(tmp_path):
    path = tmp_path / "made"

    assert holds(parse(f"open({str(path)!r}, 'w')"), {}) is None
    assert holds(parse("9**9**9**9 > A"), {A: 1}) is None
    assert not path.exists()
