"""Chooses the kernel: the compiled one, unless it is missing or `TREESPEC_PURE_PYTHON=1` is set."""

import os
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from treespec_core._kernel import walk
from treespec_core._model.containers import DICT, LIST, TUPLE
from treespec_core._model.nodes import LEAF, Node, note_rebuilding
from treespec_core._model.registry import find_kind


def _load_compiled() -> ModuleType | None:
    if os.environ.get("TREESPEC_PURE_PYTHON", "") not in ("", "0"):
        return None
    if "free-threading" in sys.version:  # It cannot load a kernel that another Python left here.
        return None
    try:
        module = import_module("treespec_core._kernel._speedups")
    except ImportError:
        return None
    module.connect(
        walk.UNWATCHED_DEPTH,
        node_type=Node,
        leaf=LEAF,
        common_kinds=(LIST, TUPLE, DICT),
        find_kind=find_kind,
        depth_guard=walk.DepthGuard,
        note_place=walk.note_place,
        note_rebuilding=note_rebuilding,
        raise_resized=walk.raise_resized,
    )
    return module


_compiled = _load_compiled()
KERNEL_NAME = "pure Python" if _compiled is None else "C"

if TYPE_CHECKING or _compiled is None:
    from treespec_core._kernel import pure as kernel
else:
    kernel = _compiled

__all__ = ["KERNEL_NAME", "kernel"]
