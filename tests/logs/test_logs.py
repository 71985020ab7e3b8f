"""Real logs, as they were printed and as people keep them."""

import json
import re

import pytest

from tests.building import ROOT

LOGS = ROOT / "tests/data/logs"
ANSWERS = {
    "custom-node-keys-a": "[0]['mlp']: FrozenDict lacks 'mlp'",
    "earlier-treedef-a": "[0]['lift']: dict lacks 'lift'",
    "expected-second-a": "[0]['vel']: dict lacks 'vel'",
    "jax-dict-key-a": "dict lacks 'gate', and has 'router'",
    "less-than-in-static-a": "[0]['pos']: dict lacks 'pos', and has 'vel'",
    "litdata-merge-log-a": "sample['speaker']: dict has an extra 'speaker'",
    "long-context-a": "args[0]['gripper']: the key 'gripper' became 'suction'",
    "optree-pair-a": "['imu']['accel']: dict has an extra 'accel'",
    "static-lines-a": "[0][1]['b']: dict lacks 'b'",
    "torch-export-pair-a": "args[0]['right']: the key 'right' became 'centre'",
    "torch-func-pair-a": "[0]['vel']: the key 'vel' became 'acc'",
    "torch-keywords-a": "kwargs['mask']: the keyword argument 'mask' is missing",
    "vmap-prefix-a": "[1]['lengths']: the key 'lengths' became 'frames'",
}


def read(name):
    return (LOGS / f"{name}.log").read_text()


def each_line(template):
    return lambda log: "".join(template.format(line) for line in log.splitlines())


def interleaved(prefix):
    def keep(log):
        lines = log.splitlines()
        # The second process is a line behind, and the third has something else to say.
        rows = zip([*lines, "done"], ["starting", *lines], strict=True)
        return "".join(
            f"{prefix.format(rank)}{line}\n"
            for row in rows
            for rank, line in enumerate([*row, "matched *,"])
        )

    return keep


def docker(log):
    return "".join(
        json.dumps({"log": line, "stream": "stderr", "time": "2026-01-05T10:00:01Z"}) + "\n"
        for line in log.splitlines(keepends=True)
    )


def kubernetes(log):
    head = "2026-01-05T10:00:01.5Z stderr"
    return "".join(f"{head} P {it[:70]}\n{head} F {it[70:]}\n" for it in log.splitlines())


def with_stray(stray):
    return lambda log: re.sub(r"(?<=[*)],)\n", lambda _: f"\n{stray}\n", log)


KEEPERS = {
    "torchrun": interleaved("[rank{}]: "),
    "srun": interleaved("{}: "),
    "ray": interleaved("(Worker pid=41{}) "),
    "compose": interleaved("web-{}  | "),
    "mpirun": interleaved("[1,{}]<stderr>:"),
    "blank lines": each_line("[rank0]: {}\n\n"),
    "empty prefixed lines": each_line("10:00 | {}\r\n10:00 | \r\n"),
    "no indentation": lambda log: re.sub(r"(?m)^ +", "", log),
    "stray line": with_stray("INFO saved 3 files, matching *, in [0.2 s]"),
    "stray rank": with_stray("[rank3]: heartbeat"),
    "stray structure": with_stray("DEBUG TreeSpec(list, None, [*])"),
    "progress bar": with_stray("\r 10%|#  | 1/10 [00:01<00:09]\r\x1b[2K"),
    "docker": docker,
    "docker with colours": lambda log: docker(log.replace("Tree", "\x1b[1mTree\x1b[K")),
    "kubernetes": kubernetes,
    "one JSON record": lambda log: json.dumps({"level": "ERROR", "exc_info": log}),
    "nested JSON": lambda log: json.dumps({"time": 1, "errors": [{"stack": log}]}),
    "clock": lambda log: "".join(f"[{n}.5s] {it}" for n, it in enumerate(log.splitlines(True))),
    "after many leads": lambda log: (
        "TypeError: Mismatch\nTrying to flatten user inputs\n" * 30 + log
    ),
    "grep": lambda log: re.sub(r"Tree|\*", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", log),
    "title and link": lambda log: log.replace("Tree", "\x1b]0;job\x07\x1b(BTree\x1b]8;;\x1b\\"),
    "web page": lambda log: log.replace(" ", "\xa0"),
    "pytest": each_line("E       {}\n"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_real_log(treespec, name):
    outcome = treespec("diff", LOGS / f"{name}.log")

    assert outcome.status == 1
    assert ANSWERS[name] in outcome.out.splitlines()[0]
    assert len(outcome.out.splitlines()) == 1 + (name[:7] in ("jax-dic", "less-th", "torch-k"))


@pytest.mark.parametrize("keeper", KEEPERS)
def test_a_kept_log_gives_the_clean_answer(treespec, keeper):
    for log in map(read, ANSWERS):
        kept = KEEPERS[keeper](log)

        assert treespec("diff", "-", stdin=kept) == treespec("diff", "-", stdin=log), kept


def test_docker_cuts_a_long_line_into_records(treespec):
    keys = ", ".join(f"'layer{n}': *" for n in range(3000))
    line = f"TypeError: expected PyTreeDef({{{keys}}}), got PyTreeDef({{{keys}, 'z': *}})\n"
    parts = [line[start : start + 16384] for start in range(0, len(line), 16384)]
    other = json.dumps({"log": "ready\n", "stream": "stdout"})
    log = "".join(f"{json.dumps({'log': part, 'stream': 'stderr'})}\n{other}\n" for part in parts)

    assert treespec("diff", "-", stdin=log).out == "breaking: ['z']: dict has an extra 'z'\n"


def test_a_damaged_copy_does_not_hide_a_complete_one(treespec):
    log = read("long-context-a")
    cut = each_line("[rank0]: {}\n")(log[: log.index("but actually")])

    assert "suction" in treespec("diff", "-", stdin=cut + each_line("[rank1]: {}\n")(log)).out


def test_stray_lines_of_other_processes_take_no_children_away(treespec):
    log = (
        "worker 0 is ready\n"
        "ValueError: Got primals with structure TreeSpec(list, None, [*,\n"
        "worker 1 is ready\n  *,\nworker 0 is busy\n"
        "  *]) and tangents with structure TreeSpec(list, None, [*])"
    )

    assert "expected list with 3 children, found 1" in treespec("diff", "-", stdin=log).out


def test_a_star_in_a_stray_line_is_no_structure(treespec):
    log = read("long-context-a")
    kept = log.replace("\nTreeSpec(", "\nINFO 8 * 4 samples\nTreeSpec(")

    assert kept != log
    assert treespec("diff", "-", stdin=kept) == treespec("diff", "-", stdin=log)


def pair(first, second):
    return f"TypeError: expected PyTreeDef({first}), got PyTreeDef({second})"


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (
            "primals have tree structure PyTreeDef(((*,), {'a': *})) whereas tangents have tree "
            "structure PyTreeDef(((*,), {}))",
            "[1]['a']: dict lacks 'a'",
        ),
        (pair("{(0, 1): *}", "{'(0, 1)': *}"), "the key (0, 1) became '(0, 1)'"),
        (pair("{<Band.LOW: 1>: [*]}", "{<Band.LOW: 1>: (*,)}"), "expected list, found tuple"),
        (
            pair("CustomNode(Act[('relu',)], [*])", "CustomNode(Act[('gelu',)], [*])"),
            "the context of Act differs at [0]: expected 'relu', found 'gelu'",
        ),
        (
            pair("CustomNode(Bag[('a', 'b')], [*, [*]])", "CustomNode(Bag[('b',)], [[*]])"),
            "['a']: Bag lacks 'a'",
        ),
        (
            pair("[CustomNode(C[it's (a], [*]), {'k': *}]", "[CustomNode(C[it's (a], [*]), {}]"),
            "[1]['k']: dict lacks 'k'",
        ),
        (
            pair(*(f"CustomNode(C[(<function f at 0x{at}>,)], [*])" for at in ("1a", "2b"))),
            "a function that is defined anew",
        ),
        (
            pair(*(f"CustomNode(C[{'a' * 90}{word}{'z' * 90}], [*])" for word in ("ONE", "TWO"))),
            "aTWOzzz",
        ),
        (
            "ValueError: got PyTreeDef({'a': *}) where we expected PyTreeDef({'a': *, 'b': *})",
            "dict lacks 'b'",
        ),
        (f"PyTreeDef([*])\nPyTreeDef(None)\n{pair('{1: *}', '{}')}", "dict lacks 1"),
        (
            "TypeError: true_fun and false_fun output must have same type structure, got "
            "PyTreeDef(CustomNode(namedtuple[<class 'm.P'>], [*])) and PyTreeDef((*,)).",
            "expected tuple, found m.P",
        ),
        (
            "must be a tree prefix of the corresponding value, got specification ({'b': None, "
            "'a': [0]}, 0) for value tree PyTreeDef(({'a': (*,), 'b': {'c': *}}, [*, *])).",
            "[0]['a']: expected tuple, found list",
        ),
    ],
)
def test_one_difference(treespec, log, said):
    outcome = treespec("diff", "-", stdin=log)

    assert outcome.status == 1
    (line,) = outcome.out.splitlines()
    assert said in line


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (read("jax-prints-alike-a"), "two classes have one name"),
        ("PyTreeDef([*])\nPyTreeDef([*])\nAssertionError\n", "two classes have one name"),
        ("PyTreeDef([*])\n" + read("one-printed-spec-a"), "prints only one structure"),
        ("Got primals with structure TreeSpec(dict, ['a'], [])", "more or fewer keys"),
    ],
)
def test_no_difference_is_invented_and_none_is_denied(treespec, log, said):
    outcome = treespec("diff", "-", stdin=log)

    assert (outcome.status, outcome.out) == (2, "")
    assert said in outcome.err


@pytest.mark.parametrize(
    ("depth", "width", "said"),
    [(1000, 1, "expected a leaf"), (1001, 1, "deeper than 1,000"), (900, 9000, "too much of it")],
)
def test_depth_is_limited(treespec, depth, width, said):
    trees = ("[" * depth + ", ".join([leaf] * width) + "]" * depth for leaf in ("*", "None"))

    outcome = treespec("diff", "-", stdin=pair(*trees))

    assert said in outcome.out + outcome.err


def test_equal_structures_in_a_log_without_an_error_are_the_same(treespec):
    assert treespec("diff", "-", stdin="PyTreeDef([*])\nPyTreeDef([*])\n").status == 0


@pytest.mark.parametrize("keeper", KEEPERS)
def test_show_lays_out_one_printed_structure(treespec, keeper):
    log = "PyTreeDef({'other': *})\n" + KEEPERS[keeper](read("one-printed-spec-a"))

    outcome = treespec("show", "--leaves", "-", stdin=log)

    assert outcome.status == 0
    assert outcome.out.split()[1::2] == ["['pos']", "['vel'][0]", "['vel'][1]"]


def test_show_lays_out_both_sides_of_an_error(treespec):
    specs = treespec("show", LOGS / "litdata-merge-log-a.log", "--output-format=json").json["specs"]

    assert [(it["name"], it["leaves"][-1]["label"], it["dialect"]) for it in specs] == [
        ("expected", "sample['caption']", "log"),
        ("found", "sample['speaker']", "log"),
    ]


@pytest.mark.parametrize(
    ("log", "said"),
    [("nothing here", "holds no treespec"), ("\n\nPyTreeDef({'a': *", "line 3: it is cut short")],
)
def test_show_refuses_a_log_without_a_complete_structure(treespec, log, said):
    outcome = treespec("show", "-", stdin=log)

    assert outcome.status == 2
    assert said in outcome.err


def test_a_log_is_nothing_to_check(treespec):
    assert "no-treespec" in treespec("check", LOGS / "one-printed-spec-a.log").out
