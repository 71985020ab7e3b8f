import re
import shutil

import pytest

from tests.building import ROOT
from tests.lsp.client import ResponseError
from tests.lsp.handlers.test_workspace import environment

LOGS = ROOT / "tests/data/logs"
SOURCE = """\
import dataclasses, torch

@dataclasses.dataclass
class Frame:
    pixels: object

torch.export.register_dataclass(Frame, serialized_type_name="camera.Frame")
"""


@pytest.fixture
def client(connect, project, tmp_path):
    """Its environment is empty, so that no installed library is read."""
    return connect().initialize(project, options={"python": environment(tmp_path / "env", "")})


def explain(client, text, uri=None):
    return client.request("treespec/explainError", {"text": text, "uri": uri})


@pytest.mark.parametrize("inside", ["", "job.log"])
def test_the_projects_python_gives_the_step_and_its_place(client, project, inside):
    (project / "frames.py").write_bytes(SOURCE.encode())
    log = "Deserializing camera.Frame in pytree is not registered."

    answer = explain(client, log, (project / inside).as_uri())

    assert "- Add `import frames` before loading." in answer["markdown"]
    assert answer["location"]["uri"] == (project / "frames.py").as_uri()
    assert answer["location"]["range"]["start"]["line"] == 6


def test_text_from_the_log_is_no_markup(client):
    answer = explain(client, "Error: PyTreeDef({'[x](http://y) <b>': *}) != PyTreeDef({})")

    assert r"lacks '\[x\](http\://y) \<b\>'" in answer["markdown"]
    assert answer.get("location") is None


def test_an_unknown_error_is_refused_with_a_sentence(client):
    with pytest.raises(ResponseError, match="found no error about a treespec"):
        explain(client, "ZeroDivisionError")


def test_the_model_and_the_failing_line_come_from_the_traceback(client, project):
    shutil.copy(ROOT / "tests/data/pte/dyn.pte", project)
    (project / "serve.py").write_bytes(b'method = load("dyn.pte")\nmethod.execute(inputs)\n')
    frames = 'Traceback (most recent call last):\n  File "serve.py", line 2, in <module>\n'
    log = frames + (LOGS / "executorch/constant.log").read_text("utf-8")

    answer = explain(client, log, project.as_uri())

    assert "The model is taken to be `dyn.pte`." in answer["markdown"]
    assert answer["failingLine"]["uri"] == (project / "serve.py").as_uri()
    assert answer["failingLine"]["range"]["start"]["line"] == 1


def test_no_page_names_a_flag_of_ours(client, project):
    pages = []
    for log in LOGS.rglob("*.log"):
        try:
            pages.append(explain(client, log.read_text("utf-8"), project.as_uri())["markdown"])
        except ResponseError as error:
            pages.append(str(error))

    assert len(pages) > 30
    assert [page for page in pages if re.search(r"[\s`]--[a-z]", page)] == []
