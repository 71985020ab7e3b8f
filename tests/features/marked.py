"""Analyses a text in which `¦` marks the cursor, in a small project with registered types."""

import json
from typing import NamedTuple

from tests.building import LEAF, dict_of, node, torch_spec
from treespec_lsp import Config
from treespec_lsp.analysis.analyse import Analysis, analyse
from treespec_lsp.formats.buffers import read_buffer
from treespec_lsp.project_cache.project import Project

SHOP = """\
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.utils._pytree as pytree
import treespec_core


@dataclass
class Batch:
    tokens: object
    mask: object


@dataclass
class Forgotten:
    value: object


class Point(NamedTuple):
    x: int
    y: int


def fresh():
    return []


torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")
pytree._register_namedtuple(Point, serialized_type_name="shop.Point")
treespec_core.register_dataclass(Batch)
"""


def batch(name="shop.Batch"):
    return node(name, json.dumps([["tokens", "mask"], []]), LEAF, dict_of(pos=LEAF))


def embedded(text):
    """A JSON file with the spec `text` in a string. The cursor mark survives."""
    return json.dumps({"note": "😀", "spec": text}, ensure_ascii=False)


def mark(text, before):
    """`text` with the cursor at the start of the first `before`."""
    assert before in text
    return text.replace(before, f"¦{before}", 1)


class Marked(NamedTuple):
    text: str
    offset: int
    analysis: Analysis
    project: Project

    @property
    def specs(self):
        return self.analysis.specs

    @property
    def types(self):
        return self.project.types

    def cut(self, span):
        return self.text[span.start : span.end]


def analysed(text, root, name="spec.treespec"):
    """`text` may be a root node too. `root` is the project's folder."""
    text = text if isinstance(text, str) else torch_spec(text)
    offset, text = max(text.find("¦"), 0), text.replace("¦", "")
    name = "holder.json" if text.startswith('{"note"') else name
    project = Project(Config(root=root))
    (document,) = read_buffer(str(root / name), text)
    return Marked(text, offset, analyse(document, project), project)
