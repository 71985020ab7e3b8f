"""What CPython computes is among the interpreter's options, unless that says unknown."""

import collections
import contextlib
import logging
import random
import sys
import types
import warnings

import pytest

from tests.pysource.interpreter.programs import PRELUDE, generate
from tests.registrations.workspace import make_config
from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.uncertain import MISSING, UNKNOWN, UnknownValue, options

PROGRAMS = 200


class Watcher:
    unread_packages = costly_packages = frozenset()

    def __init__(self):
        self.seen = collections.defaultdict(list)

    def intercept(self, callee, call):
        if callee.dotted != "outside.see":
            return MISSING
        self.seen[call.args[0]] += options(call.args[1]) or [UNKNOWN]
        return None

    def class_created(self, cls, call): ...

    def is_of_interest(self, code):
        return b"outside.see" in code.text

    def runs_on_import(self, path):
        return False


def interpreted(config, text):
    path, watcher = config.root / "program.py", Watcher()
    Process(Reader(Codebase(config, {path: text})), watcher).load_file(path)
    return watcher.seen


def really_seen(code, seed, monkeypatch):
    chance, seen, outside = random.Random(seed), [], types.ModuleType("outside")

    def see(tag, value):
        seen.append((tag, value))
        if len(seen) > 60:  # A loop can feed itself.
            raise KeyboardInterrupt

    vars(outside).update(
        see=see,
        flag=lambda: chance.random() < 0.5,
        number=lambda: chance.randrange(2),
        text=lambda: chance.choice("abu"),
        items=lambda: chance.sample("uvw", chance.randrange(4)),
        shuffle=chance.shuffle,
        change=lambda table: table.update(a="changed", f="added"),
        fail=lambda: 1 / chance.randrange(2),
    )
    monkeypatch.setitem(sys.modules, "outside", outside)
    with contextlib.suppress(Exception, KeyboardInterrupt):
        exec(code, {"__name__": "program"})
    return seen


def test_generated_programs(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    config, tally = make_config(tmp_path), collections.Counter()
    for seed in range(PROGRAMS):
        text = generate(seed)
        try:
            with warnings.catch_warnings(action="ignore"):
                code = compile(PRELUDE + text, "program", "exec", dont_inherit=True)
        except SyntaxError:  # `:=` is not allowed everywhere.
            continue
        ours = interpreted(config, PRELUDE + text)
        for tag, value in (it for run in range(6) for it in really_seen(code, run, monkeypatch)):
            is_open = any(isinstance(each, UnknownValue) for each in ours[tag])
            assert value in ours[tag] or is_open, f"seed {seed}, see({tag}): {value!r}\n{text}"
            tally["unknown" if is_open else "known"] += 1
    assert [record.exc_text for record in caplog.records if record.exc_info] == []
    # Saying "unknown" to everything would pass the check above.
    assert tally["known"] > 2 * tally["unknown"] > 1_000


@pytest.mark.parametrize(
    "text",
    [
        "l = ['b']\nl.insert(0, 'a')\nresult = '.'.join(l)",
        "result = '.'.join(reversed(['a', 'b']))",
        "result = '.'.join(sorted(['b', 'c', 'a']))",
        "l = ['b', 'c', 'a']\nl.sort(reverse=True)\nl.pop(0)\nresult = l[0]",
        "a = b = ['x']\na += ['y']\nresult = b[-1]",
        "result = '%s.%02d' % tuple(['a', 7])",
        "import enum\nclass K(enum.StrEnum):\n  A = 'a'\nresult = f'{K.A}.{K.A.name}'",
    ],
)
def test_plain_code_is_known_exactly(tmp_path, text):
    exec(text, real := {})
    assert interpreted(make_config(tmp_path), f"import outside\n{text}\noutside.see(0, result)")[
        0
    ] == [real["result"]]
