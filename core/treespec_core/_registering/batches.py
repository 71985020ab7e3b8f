"""Registers what transformers' tokenizers and processors return."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from typing import Any

from treespec_core._model.registry import find_by_class, lock
from treespec_core._registering.registration import register_pytree_node

_CONTAINERS = ("BatchEncoding", "BatchFeature")


def register_hf_batch_containers(transformers_module: Any = None) -> int:
    """Register transformers' `BatchEncoding` and `BatchFeature`; give how many were new.

    Their values are the children, by key. A rebuilt `BatchEncoding` has the data alone, without
    the tokenizer's offsets. With no argument it imports transformers, and gives 0 if it cannot.

    >>> from collections import UserDict
    >>> from types import SimpleNamespace
    >>> class BatchEncoding(UserDict): ...
    >>> pytree.register_hf_batch_containers(SimpleNamespace(BatchEncoding=BatchEncoding))
    1
    >>> pytree.tree_structure(BatchEncoding(input_ids=[101, 102]))
    TreeSpec(BatchEncoding(input_ids=[*, *]))
    """
    if transformers_module is None:
        try:
            transformers_module = import_module("transformers")
        except ImportError:
            return 0
    classes = [getattr(transformers_module, name, None) for name in _CONTAINERS]
    added = 0
    for cls in classes:
        if not isinstance(cls, type) or find_by_class(cls, "") is not None:
            continue
        with lock:
            if find_by_class(cls, "") is None:
                register_pytree_node(cls, _flatten, partial(_unflatten, cls))
                added += 1
    return added


def ensure_hf_batch_containers() -> int:
    """`register_hf_batch_containers` if transformers is already imported; 0 otherwise.

    It never imports, and is cheap enough to call before every flatten.

    >>> _ = pytree.ensure_hf_batch_containers()
    >>> pytree.ensure_hf_batch_containers()
    0
    """
    module = sys.modules.get("transformers")
    return 0 if module is None else register_hf_batch_containers(module)


def _flatten(batch: Any) -> tuple[Any, ...]:
    data = dict(batch.items())
    return data.values(), list(data), data


def _unflatten(cls: Any, children: tuple[Any, ...], keys: list[Any]) -> Any:
    return cls(dict(zip(keys, children, strict=True)))
