"""Builds spec texts and containers for tests, and checks them."""

import io
import json
import zipfile
from pathlib import Path

from treespec_lsp import Config
from treespec_lsp.analysis.analyse import analyse
from treespec_lsp.diagnostics import details_of
from treespec_lsp.formats.dispatch import read_stream
from treespec_lsp.project_cache.project import Project

ROOT = Path(__file__).parents[1]
CORPUS = ROOT / "tests/data/corpus"
CASES = ROOT / "tests/data/cases"
LEAF = {"type": None, "context": None, "children_spec": []}


def node(name, context, *children):
    return {"type": name, "context": context, "children_spec": list(children)}


def tuple_of(*children):
    return node("builtins.tuple", "null", *children)


def list_of(*children):
    return node("builtins.list", "null", *children)


def dict_of(children=(), **more):
    children = dict(children, **more)
    return node("builtins.dict", json.dumps(list(children)), *children.values())


def call(*args, **kwargs):
    return tuple_of(tuple_of(*args), dict_of(kwargs))


def torch_spec(root):
    return json.dumps([1, root])


def native_spec(root, **envelope):
    return json.dumps(
        {"namespace": "", "none_is_leaf": True, "root": root, "version": 1} | envelope
    )


def litdata_index(root, encodings):
    config = {"data_format": encodings, "data_spec": torch_spec(root)}
    return json.dumps({"chunks": [], "config": config})


def program_json(name="kwargs"):
    with zipfile.ZipFile(CORPUS / f"pt2/{name}.pt2") as archive:
        return json.loads(archive.read(f"{name}/models/model.json"))


def root_signature(program):
    return program["graph_module"]["module_call_graph"][0]["signature"]


def zipped(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pt2(**programs):
    return zipped(pt2_members(**programs))


def pt2_members(**programs):
    """All that torch needs in an archive, but for weights."""
    members = {"archive_format": "pt2", "archive_version": "0", ".data/version": "6"}
    for name, data in programs.items():
        members[f"models/{name}.json"] = json.dumps(data)
        members[f"data/sample_inputs/{name}.pt"] = ""
        for kind in ("weights", "constants"):
            members[f"data/{kind}/{name}_{kind}_config.json"] = '{"config": {}}'
    return {f"root/{name}": data for name, data in members.items()}


def analyses(data, path="spec.treespec"):
    """The analysis of each document in `data`, without the rules that read Python."""
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    project = Project(Config())
    return [analyse(each, project, with_types=False) for each in read_stream(str(path), stream)]


def diagnostics(data, path="spec.treespec"):
    return [each for analysis in analyses(data, path) for each in analysis.diagnostics]


def specs_in(data, path):
    return [spec for analysis in analyses(data, path) for spec in analysis.specs]


def faults(data, path="spec.treespec"):
    """The rule of each diagnostic, with the very text that it marks."""
    return [
        (each.rule, analysis.document.text[slice(*details_of(each).span)])
        for analysis in analyses(data, path)
        for each in analysis.diagnostics
    ]
