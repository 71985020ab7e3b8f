import pytest

from tests.lsp.client import ResponseError

SOURCE = """\
import dataclasses, torch

@dataclasses.dataclass
class Frame:
    pixels: object

torch.export.register_dataclass(Frame, serialized_type_name="camera.Frame")
"""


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
