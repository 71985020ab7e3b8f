"""The texts that the benchmarks of the checker and the server run on."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import treespec_core as pytree

_MODULES = ("q", "k", "v", "out", "norm")


def model_spec(leaves: int, *, distinct: bool = False) -> str:
    """A list of layers with ten leaves each, in the torch dialect, on one line.

    With `distinct`, two dicts of each layer have keys that no other has.
    """

    def layer(number: int) -> dict[str, Any]:
        suffix = str(number) if distinct else ""
        modules = {name: {"weight": 0, "bias": 0} for name in _MODULES[:-1]}
        return {**modules, f"norm{suffix}": {f"weight{suffix}": 0, "bias": 0}}

    tree = {"layers": [layer(number) for number in range(leaves // 10)]}
    return pytree.treespec_dumps(pytree.tree_structure(tree), dialect="torch")


def indented(leaves: int) -> str:
    return json.dumps(json.loads(model_spec(leaves)), indent=2)


def with_late_fault(leaves: int) -> str:
    """The last leaf has a misspelt key, which every peer's schema check finds too."""
    before, _, after = model_spec(leaves).rpartition('"children_spec"')
    return f'{before}"children_specs"{after}'


def with_many_faults(leaves: int) -> str:
    """Half of all leaves stand under a key that is listed twice."""
    return model_spec(leaves).replace(r"\"bias\"", r"\"weight\"")


VARIANTS: dict[str, Callable[[int], str]] = {
    "one line": model_spec,
    "indented": indented,
    "a fault near the end": with_late_fault,
    "distinct contexts": lambda leaves: model_spec(leaves, distinct=True),
}


def plain_schema() -> dict[str, Any]:
    """Our schema without the rules for each type, which would slow the peer several times over."""
    schema: dict[str, Any] = json.loads(
        (Path(__file__).parents[1] / "schemas/torch.schema.json").read_text()
    )
    for keyword in ("if", "then", "else"):
        del schema["$defs"]["node"][keyword]
    return schema
