"""Writes small projects, and environments for them, from one string."""

import json
import re
import textwrap
from pathlib import Path

from treespec_lsp.config import Config
from treespec_lsp.registrations import KnownTypes

SITE = "env/lib/python3.11/site-packages"
LEAF = {"type": None, "context": None, "children_spec": []}

# The start of a module that registers with torch. `F` stands for the two functions of a node.
TORCH = """\
import collections, dataclasses, enum, typing
import torch.utils._pytree as pytree
F = (lambda node: ([], None), lambda children, context: None)
"""


def write_files(root: Path, text: str) -> None:
    """A line `#- path` starts each file. `$TORCH` and `$SITE` stand for the constants above."""
    parts = re.split(r"^#- (.+)\n", textwrap.dedent(text), flags=re.MULTILINE)
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        path = root / name.replace("$SITE", SITE)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(body.replace("$TORCH\n", TORCH), "utf-8")


def make_config(root: Path, text: str = "", **settings) -> Config:
    """A project with an environment of its own, so that what is installed here plays no part."""
    (root / SITE).mkdir(parents=True, exist_ok=True)
    (root / "env/pyvenv.cfg").write_text("version = 3.11.7\n")
    write_files(root, text)
    return Config(**{"root": root, "python": "env", **settings})


def known_types(root: Path, text: str = "", **settings) -> KnownTypes:
    return KnownTypes(make_config(root, text, **settings))


def torch_spec(name, context, children=1) -> str:
    return json.dumps([1, {"type": name, "context": context, "children_spec": [LEAF] * children}])


def native_spec(name, context, children=1, namespace="") -> str:
    root = {"children_spec": [LEAF] * children, "context": context, "type": name}
    return json.dumps({"namespace": namespace, "none_is_leaf": True, "root": root, "version": 1})


# As much of transformers as discovery meets, in the same layout.
TRANSFORMERS = """
#- $SITE/transformers/__init__.py
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from .cache_utils import *
#- $SITE/transformers/utils/__init__.py
from .generic import ModelOutput
#- $SITE/transformers/utils/generic.py
from collections import OrderedDict
class Renaming(type):
    old_names = ("past_key_values", "cache_params")
def _register(output_type):
    import torch.utils._pytree as torch_pytree
    name = f"{output_type.__module__}.{output_type.__name__}"
    torch_pytree.register_pytree_node(output_type, None, None, serialized_type_name=name)
class ModelOutput(OrderedDict, metaclass=Renaming):
    def __init_subclass__(cls):
        _register(cls)
    def __init__(self, *args, **kwargs): ...
#- $SITE/transformers/modeling_outputs.py
from dataclasses import dataclass
from .utils import ModelOutput
@dataclass
class BaseModelOutput(ModelOutput):
    last_hidden_state: object = None
    hidden_states: object = None
@dataclass
class TokenClassifierOutput(ModelOutput):
    loss: object = None
    logits: object = None
@dataclass
class CausalLMOutputWithCrossAttentions(TokenClassifierOutput):
    cache: object = None
#- $SITE/transformers/cache_utils.py
class Cache: ...
class DynamicCache(Cache): ...
class StaticCache(Cache): ...
class DynamicLayer: ...
class StaticLayer: ...
#- $SITE/transformers/exporters/exporter_dynamo.py
def register_pytree_node(object_cls): ...
#- $SITE/transformers/integrations/executorch.py
import torch
from ..cache_utils import DynamicCache
def _get_dynamic_cache_layout(cache): ...
def register_dynamic_cache_export_support():
    torch.utils._pytree.register_pytree_node(
        DynamicCache, None, None,
        serialized_type_name=f"{DynamicCache.__module__}.{DynamicCache.__name__}",
    )
"""


def reason(info) -> str | None:
    """The class of an answer's reason, as in `class-not-registered`."""
    found = getattr(info, "reason", None)
    return found and re.sub(r"(?<=[a-z])(?=[A-Z])", "-", type(found).__name__).lower()
