"""Python's own evaluation of generated conditions is the judge."""

import itertools
import random

import pytest

from treespec_lsp.contract.signature.guards import in_normal_form, shorten
from treespec_lsp.contract.signature.multiples import Multiple, find_multiple, simplifier
from treespec_lsp.contract.sizes.choice import WorkLimit, find_sizes
from treespec_lsp.contract.sizes.conditions import Range, normal_condition
from treespec_lsp.contract.sizes.evaluation import evaluate, holds
from treespec_lsp.contract.sizes.expressions import Symbol, Unreadable, spell
from treespec_lsp.contract.sizes.parsing import parse, parse_all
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


def condition_with_bits_and_choices(rng):
    left, right = number(rng, 1), number(rng, 1)
    value = rng.choice(
        [
            *(f"({left} {operator} {right})" for operator in "&|^"),
            *(f"({left} {operation})" for operation in ("& 3", "& 7", "<< 2", ">> 1")),
            f"({left} if {condition(rng)} else {right})",
            f"(12 // (A - 2) if A != 2 else {right})",
        ]
    )
    return f"{value} + B {rng.choice(['==', '!=', '<', '>='])} {number(rng, 1)}"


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
def test_bit_operators_and_choices_mean_what_they_do_in_python(seed):
    rng, ranges, points = cases(seed)
    ranges = {
        symbol: Range(low, 13 if high is None else high) for symbol, (low, high) in ranges.items()
    }
    text = condition_with_bits_and_choices(rng)
    normal = normal_condition(parse(text))

    verdict = Solver().decide_with_usual_witness(normal, ranges, [])

    truths = [in_python([text], point) for point in points]
    assert [holds(normal, point) for point in points] == truths
    assert [in_python([spell(normal)], point) for point in points] == truths
    assert verdict.is_proved == all(truths)
    assert verdict.is_proved or not in_python([text], points[0] | verdict.witness)


@pytest.mark.parametrize("seed", range(40))
def test_chosen_sizes_are_the_first_and_the_last_that_meet_the_guards(seed):
    rng, ranges, points = cases(seed)
    ranges = {
        symbol: Range(low, 13 if high is None else high) for symbol, (low, high) in ranges.items()
    }
    texts = [condition(rng), condition_with_bits_and_choices(rng)]
    guards = in_normal_form(list(map(parse, texts)))

    found = [find_sizes(ranges, guards, WorkLimit(5000), largest=end) for end in (False, True)]

    allowed = [point for point in points if in_python(texts, point)] or [None]
    assert found == [allowed[0], allowed[-1]]


@pytest.mark.parametrize("seed", range(20))
def test_a_limit_on_a_long_sum_is_decided(seed):
    rng = random.Random(seed)
    ranges = {Symbol(f"s{n}"): Range(2, rng.randint(8, 256)) for n in range(rng.randint(18, 60))}
    total = " + ".join(symbol.name for symbol in ranges)
    most = sum(high for _, high in ranges.values())
    old, new = (rng.randint(2 * len(ranges), most + most // 4) for _ in range(2))
    guard, wanted = (normal_condition(parse(f"{total} <= {limit}")) for limit in (old, new))

    verdict = Solver().decide_with_usual_witness(wanted, ranges, [guard])

    assert verdict.is_proved == (min(old, most) <= new)
    if not verdict.is_proved:
        assert is_within(verdict.witness, ranges)
        assert new < sum(verdict.witness.values()) <= old


@pytest.mark.parametrize(
    ("stored", "python"),
    [
        ("BitwiseFn_bitwise_and(A, Integer(3))", "A % 4"),
        ("BitwiseFn_bitwise_xor(A, BitwiseFn_bitwise_or(B, Integer(1)))", "A ^ (B | 1)"),
        ("ModularIndexing(A, Integer(2), Integer(8))", "(A // 2) % 8"),
        (
            "Piecewise(ExprCondPair(A, StrictGreaterThan(A, 4)), ExprCondPair(Mul(2, A), true))",
            "A if 4 < A else 2*A",
        ),
    ],
)
def test_torchs_functions_print_as_python(stored, python):
    assert spell(parse(stored)) == python


@pytest.mark.parametrize(
    "text", ["L['a(b)'].size()[0] == (A + 1)*2", "L[1, 2].stride()[A + 1] <= (A // 2)*3"]
)
def test_brackets_in_strings_and_in_unread_parts_are_kept(text):
    expected = text.replace("(A + 1)*2", "2*A + 2").replace("(A // 2)*3", "3*(A // 2)")

    assert spell(parse(text.replace("[A + 1]", "[(A + 1)]"))) == expected


def test_a_text_reads_the_same_alone_and_after_others():
    deep = "-(" * 30 + "A" + ")" * 30
    texts = [deep, "-(" * 20 + deep + ")" * 20, "2*é + (A\n+ 1)", "2.0*A", "2*A", "(A\n+ 2)"]

    assert parse_all(texts) == list(map(parse, texts))
    assert parse_all(texts[::-1]) == list(map(parse, texts[::-1]))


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


def test_no_work_is_spent_on_a_guard_that_cannot_be_evaluated():
    work = WorkLimit(100)

    assert find_sizes({A: Range(2)}, [parse("A != L['x'].size()[9]")], work) is None
    assert work.tries == 100


def test_sympy_and_python_notation_agree():
    symbol = "Symbol('s0', positive=True, integer=True)"

    assert parse(f"Add(Integer(1), Mul(Integer(2), {symbol}))") == parse("2*s0 + 1")
    assert parse(f"GreaterThan(FloorDiv({symbol}, Integer(2)), Integer(3))") == parse(
        "3 <= s0 // 2"
    )


@pytest.mark.parametrize(
    "text",
    [
        *("(" * 5000, "1 +" * 3000 + "1", "-" * 100 + "A", "\0", "Float('x')", "9" * 20_000),
        *("0x" + "f" * 5000 + " + A", "(" * 2000 + "A" + ")" * 2000, "(A))", "(A + 1)(B)", "()"),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_a_text_that_is_no_expression_is_kept_unread(text):
    assert isinstance(parse(text), Unreadable)


def test_nothing_is_run_and_no_number_grows_without_end(tmp_path):
    path = tmp_path / "made"

    assert holds(parse(f"open({str(path)!r}, 'w')"), {}) is None
    assert holds(parse("9**9**9**9 > A"), {A: 1}) is None
    assert not path.exists()
