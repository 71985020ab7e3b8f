"""Where nobody names the model, as in an editor, it is found from the traceback or the project."""

import pytest

from tests.building import ROOT
from treespec_lsp import Config
from treespec_lsp.features.error_page import error_page
from treespec_lsp.logs.explaining.in_project import explain_in_project
from treespec_lsp.project_cache.project import Project

PTE = ROOT / "tests/data/pte"
LOGS = ROOT / "tests/data/logs"
SCRIPT = """\
method = runtime.load_program({}).load_method("forward")
if ready:
    method.execute(inputs)
"""
CODE = "    method.execute(inputs)"
ERROR = (LOGS / "executorch/constant.log").read_text(encoding="utf-8")


def traceback(path, code=CODE):
    return (
        f'Traceback (most recent call last):\n  File "{path}", line 3, in <module>\n{code}\n'
        '  File "/env/site-packages/executorch/serve.py", line 3, in execute\n'
        f"{CODE}\n"
    )


@pytest.fixture
def explain(tmp_path, write):
    def run(log, loaded="path", **models):
        write("app/serve.py", SCRIPT.format(loaded))
        for name, model in models.items():
            write(f"{name}/model.pte", (PTE / f"{model}.pte").read_bytes())
        return explain_in_project(log, Project(Config(root=tmp_path)))

    return run


@pytest.mark.parametrize(
    "frames",
    [
        traceback("app/serve.py"),
        traceback("/srv/checkout/app/serve.py"),
        traceback("~nobody9/checkout/app/serve.py"),
        traceback("C:\\work\\app\\serve.py"),
        f"File ~/app/serve.py:3, in main()\n----> 3 {CODE}\n",
        f"app/serve.py:3: in test_serving\n{CODE}\n",
    ],
    ids=["relative", "container", "home", "windows", "ipython", "pytest"],
)
def test_the_failing_line_is_the_innermost_one_in_the_project(explain, tmp_path, frames):
    line = explain(frames + ERROR).failing_line

    assert line[:3] == (tmp_path / "app/serve.py", (3, 5), (3, len(CODE) + 1))


def test_a_file_of_the_same_name_with_other_code_is_not_offered(explain):
    assert explain(traceback("/srv/app/serve.py", "    run()") + ERROR).failing_line is None


def test_the_line_of_a_load_is_in_the_traceback_after_the_logged_cause(explain, tmp_path):
    log = (LOGS / "loading/removed-operator-on-2.14.log").read_text(encoding="utf-8")
    own = f'"{tmp_path / "app/serve.py"}", line 1'

    line = explain(log.replace('"/project/models/maker.py", line 223', own)).failing_line

    assert line.start.line == 1


@pytest.mark.parametrize(
    ("loaded", "models", "found"),
    [
        ("path", {"v1": "dyn"}, "v1/model.pte"),
        ("path", {"v1": "mut", "v2": "dyn"}, "v2/model.pte"),
        ("path", {"v1": "dyn", "v2": "dyn"}, None),
        ("'/srv/v2/model.pte'", {"v1": "dyn", "v2": "dyn"}, "v2/model.pte"),
        ("path", {"v1": "mut"}, None),
        ("'elsewhere.pte'", {"v1": "dyn"}, None),
        ("f'{name}.pte'", {"v1": "dyn"}, "v1/model.pte"),
    ],
)
def test_the_model_is_the_one_that_the_code_names_or_that_fits(explain, loaded, models, found):
    explanation = explain(traceback("app/serve.py") + ERROR, loaded, **models)
    page = error_page(explanation)

    assert (explanation.model and explanation.model.name) == found
    assert (f"`{found}`" in page) == ("args[2]: 2" in page) == bool(found)
    assert "--" not in page


def test_a_model_that_cannot_be_read_is_found_and_its_fault_told(explain, write):
    write("cut/model.pte", (PTE / "dyn.pte").read_bytes()[:300])
    log = traceback("app/serve.py") + "RuntimeError: Failed to load program, error: 0x:23"

    page = error_page(explain(log, "'cut/model.pte'", v1="dyn"))

    assert "`cut/model.pte`" in page
    assert "truncated or damaged" in page
