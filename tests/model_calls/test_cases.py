"""The cases that the peer tests run under torch, checked against stored models."""

import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from tests.lsp.client import PULLING, Client
from tests.model_calls.cases import CASES
from tests.model_calls.marked import apply_fix, marked_by_check, unmarked
from tests.model_calls.shop import STORED, write_project
from treespec_lsp import check


@pytest.fixture(scope="module")
def script_of(tmp_path_factory):
    """Writes a case's script. Those that need no other file take turns in one project."""
    shared = tmp_path_factory.mktemp("shared")
    write_project(shared, {})

    def script_of(case, is_alone=False):
        folder = shared
        if is_alone or case.files:
            folder = tmp_path_factory.mktemp("case")
            write_project(folder, {**(case.files or {}), case.script: ""})
        # Each model of a project is read for a script that defines a class.
        for model in STORED.iterdir():
            (folder / model.name).unlink(missing_ok=True)
            if case.may_load(model):
                shutil.copy(model, folder)
        (folder / case.script).write_bytes(unmarked(case.code).encode())
        return folder / case.script

    return script_of


@pytest.fixture(scope="module")
def checked(script_of):
    """What the command marks and finds in the case of a name."""
    return cache(lambda name: marked_by_check(script_of(CASES[name], name.endswith("fixed"))))


@pytest.mark.parametrize("name", CASES)
def test_the_marked_ranges_are_flagged_and_a_fix_clears_them(name, checked):
    case = CASES[name]

    marked, found = checked(name)

    assert marked == case.code
    assert {(each.rule, each.severity) for each in found} <= {(case.rule, "warning")}
    assert bool(found and apply_fix(Path(found[0].path), found[0])) == name.endswith("fixed")
    if name.endswith("fixed"):
        assert check(found[0].path).diagnostics == []


REMARK = (
    "# TODO: kw_only, InitVar, field_names, register_constant, register_forward_hook, 'forward', "
    "class Sub(Batch), chdir, autocast, import shop.outputs, 'shop.Scores', torch.export.save"
)


def with_remarks_and_an_alias(code):
    """`torch` is imported under another name, and no line moves."""
    code = re.sub(r"(?<!from )\btorch\.(?!utils)", "th.", code)
    code = re.sub(r"(?m)^(import (?:[\w.]+, )*torch)(?![\w.])", r"\1 as th", code)
    return f"{code}\n{REMARK}\n"


@pytest.mark.parametrize("name", CASES)
def test_a_comment_or_an_alias_changes_no_verdict(name, script_of):
    code = with_remarks_and_an_alias(CASES[name].code)

    marked, _ = marked_by_check(script_of(CASES[name]._replace(code=code)))

    assert marked == code


def test_a_server_agrees_with_the_command_on_every_case(script_of, checked):
    client = Client.spawn().initialize(capabilities=PULLING)
    try:
        for name, case in CASES.items():
            script = script_of(case)
            uri = client.open(script, language="python")
            shown = [
                (each["code"], each["message"].partition("\n")[0], *_lines_and_columns(each))
                for each in client.pull(uri)
            ]
            client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
            _, found = checked(name)

            assert shown == [(each.rule, each.message, each.start, each.end) for each in found], (
                name
            )
    finally:
        client.close()


def _lines_and_columns(diagnostic):
    ends = diagnostic["range"]["start"], diagnostic["range"]["end"]
    return [(end["line"] + 1, end["character"] + 1) for end in ends]
