"""Findings in Python files, judged by what torch does when it runs them."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.building import ROOT
from tests.model_calls.case import Case
from tests.model_calls.cases import CASES
from tests.model_calls.marked import apply_fix, marked_by_check, unmarked
from tests.model_calls.shop import MAKE_MODELS, STORED, write_project
from treespec_lsp import Config, check

# torch is imported and warmed up once. Each script then runs in a fork, with a fresh registry.
RUN_EACH = """
import io, json, os, runpy, sys, torch
program = torch.export.export(torch.nn.Linear(1, 1), (torch.ones(1),))
torch.export.save(program, stored := io.BytesIO())
torch.export.load(stored).module()(torch.ones(1))
os.close(2); os.open(os.devnull, os.O_WRONLY)
errors = {}
for path in sys.argv[1:]:
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.dup2(2, 1)
        # As `python folder/script.py` in the project's folder.
        sys.path[0], sys.argv[:] = os.path.dirname(path), [path]
        os.chdir(sys.path[0])
        while not os.path.exists("treespec.toml"):
            os.chdir("..")
        try:
            runpy.run_path(path, run_name="__main__")
        except BaseException as error:
            os.write(writer, repr(error)[:500].encode())
        os._exit(0)
    os.close(writer)
    errors[path] = os.read(reader, 4000).decode() + ("" if os.waitpid(child, 0)[1] == 0 else "died")
    os.close(reader)
print(json.dumps(errors))
"""


def errors_of(*scripts):
    output = subprocess.check_output([sys.executable, "-c", RUN_EACH, *scripts], timeout=1500)
    return {Path(path): error for path, error in json.loads(output).items()}


def project_with(folder, case, models=()):
    named = [model for model in models if case.may_load(model)]
    write_project(folder, {**(case.files or {}), case.script: unmarked(case.code)}, named)
    return folder / case.script


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    assert not any(errors_of(project_with(folder, Case("", MAKE_MODELS))).values())
    return list(folder.glob("*.pt2"))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory, models):
    """For each case, what the check marks and finds, torch's error, and that after the fix."""
    top = tmp_path_factory.mktemp("scripts")
    checked = {}
    for number, (name, case) in enumerate(CASES.items()):
        script = project_with(top / str(number), case, models)
        marked, found = marked_by_check(script)
        fixed = None
        if found:
            fixed = project_with(top / f"{number}-fixed", case, models)
            fixed = fixed if apply_fix(fixed, check(fixed).diagnostics[0]) else None
        checked[name] = script, marked, found, fixed
    scripts = [path for script, _, _, fixed in checked.values() for path in (script, fixed) if path]
    contents = [model.read_bytes() for model in models]
    errors = errors_of(*scripts)
    # Each project has links to the same models, so this shows that no fix led to an export.
    assert [model.read_bytes() for model in models] == contents
    return {
        name: (marked, found, errors[script], fixed and (errors[fixed], check(fixed).diagnostics))
        for name, (script, marked, found, fixed) in checked.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_a_script_is_flagged_if_and_only_if_it_fails(name, outcomes):
    rule, code, _, _ = CASES[name]
    marked, found, error, after_fix = outcomes[name]

    assert bool(found) == bool(error), (error, found)
    assert not error.startswith(("NameError", "SyntaxError", "FileNotFoundError"))
    assert marked == code
    assert {(each.rule, each.severity) for each in found} <= {(rule, "warning")}
    assert after_fix == (("", []) if name.endswith("fixed") else None)


def test_the_stored_models_have_the_signatures_of_fresh_ones(models, treespec):
    assert {model.name for model in models} == {model.name for model in STORED.iterdir()}
    for model in models:
        assert treespec("diff", STORED / model.name, model).status == 0, model.name


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_the_sources_of_a_library_get_no_finding(package):
    folder = Path(find_spec(package).origin).parent

    report = check(folder, Config(root=folder.parent, source_roots=[], python=sys.prefix))

    assert report.files >= 3
    assert [(it.path, it.start, it.message) for it in report.diagnostics] == []


def test_the_example_scripts_run_and_are_clean(tmp_path):
    scripts = [ROOT / "examples/export.py", ROOT / "examples/serve.py"]

    assert check(scripts).diagnostics == []
    subprocess.run([sys.executable, "-B", scripts[0], tmp_path / "model.pt2"], check=True)
    subprocess.run([sys.executable, "-B", scripts[1]], check=True, cwd=tmp_path)
    assert check(tmp_path, Config(root=ROOT / "examples")).specs == 2
