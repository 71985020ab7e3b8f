"""Times the engine against torch, optree and JAX in one run, and prints Markdown tables.

    python benchmarks/engine.py [--rounds N]

It times the C kernel, which must be built, and then the pure one in a second process. With
`TREESPEC_PURE_PYTHON=1` it times only the pure one.

The libraries take turns within each round, the best round counts, and the clock is the thread's
processor time, so that a busy machine matters little. The garbage collector stays on, as it is in
real programs. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import dataclasses
import os
import subprocess
import sys
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from time import thread_time
from typing import Any, NamedTuple

import jax
import optree
import optree.dataclasses
import torch.utils._pytree as torch_pytree

import treespec_core as pytree
from treespec_core._internal import KERNEL_NAME

PEERS = ("torch", "optree", "JAX")
OPTREE_OPTIONS: dict[str, Any] = {"none_is_leaf": True, "namespace": "benchmark"}
SECONDS_A_TURN = 0.01

MODEL, LARGE_MODEL, SORTED_MODEL = "model, 1,000", "model, 100,000", "sorted model, 1,000"

TARGETS = [
    ("tree_flatten", "torch", 3.5),
    ("tree_unflatten", "torch", 2.5),
    ("tree_map", "torch", 5.0),
    ("tree_map", "optree", 1.0),
    ("treespec_dumps", "torch", 4.0),
    ("treespec_loads", "torch", 1.5),
]
"""How many times faster than a peer each operation must be on the model of 1,000 leaves."""
C_TARGETS = [
    ("tree_flatten", "JAX", 1.8),
    ("tree_unflatten", "JAX", 1.1),
    ("tree_map", "JAX", 1.4),
    ("tree_map, two trees", "JAX", 1.5),
    ("tree_flatten and hash", "JAX", 1.0),
]
"""The same for the C kernel alone. It must also match optree and JAX on all `TREES`."""
MOST_GROWTH = 2.0
"""How much more a leaf may cost at 100,000 leaves than at 1,000."""
IMPORT_TARGETS = {"import treespec_core": 2.5, "from treespec_core import *": 1.5}
"""How many times faster than `import optree`. Modules load on first use, and `*` uses them all."""

Results = dict[tuple[str, str], dict[str, float]]
"""By tree and operation: the seconds that a leaf takes in each library."""


@dataclasses.dataclass
class Linear:
    weight: Any
    bias: Any


@dataclasses.dataclass
class Block:
    query: Any
    key: Any
    value: Any
    up: Any
    down: Any


@dataclasses.dataclass
class Conv:
    weight: Any
    bias: Any
    stride: int = dataclasses.field(default=1, metadata={"static": True, "pytree_node": False})


class Moments(NamedTuple):
    mean: Any
    variance: Any


class LayerState(NamedTuple):
    query: Any
    key: Any
    value: Any
    up: Any
    down: Any


TREES: dict[str, Callable[[], Any]] = {
    "model, 15": lambda: model(1),
    MODEL: lambda: model(1_000 // 10 - 1, heads=7),
    SORTED_MODEL: lambda: model(1_000 // 10 - 1, heads=7),
    LARGE_MODEL: lambda: model(100_000 // 10 - 1, heads=7),
    "OrderedDicts, 1,000": lambda: [OrderedDict(w=0, b=0) for _ in range(500)],
    "dataclasses, 1,000": lambda: [Block(*(Linear(0, 0) for _ in range(5))) for _ in range(100)],
    "with meta fields, 1,000": lambda: [Block(*(Conv(0, 0) for _ in range(5))) for _ in range(100)],
    "namedtuples, 1,000": lambda: [
        LayerState(*(Moments(0, 0) for _ in range(5))) for _ in range(100)
    ],
}
UNSHARED_TREES: dict[str, Callable[[], Any]] = {
    "distinct keys, 1,000": lambda: [{f"w{n}": 0, f"b{n}": 0} for n in range(500)],
    "distinct meta values, 1,000": lambda: [Conv(0, 0, n) for n in range(500)],
}
"""Trees in which the C kernel can share no node. They are reported, and have no targets."""


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the engine against its peers.")
    parser.add_argument("--rounds", type=int, default=15, help="turns for each library")
    rounds = parser.parse_args().rounds
    if KERNEL_NAME != "C" and os.environ.get("TREESPEC_PURE_PYTHON") != "1":
        parser.error("the C kernel is not built; run `make kernel`")
    register_dataclasses()
    status = report_targets(time_everything(rounds), rounds)
    if KERNEL_NAME == "C":
        print(flush=True)
        environment = {**os.environ, "TREESPEC_PURE_PYTHON": "1"}
        status |= subprocess.call([sys.executable, *sys.argv], env=environment)
    return status


def time_everything(rounds: int) -> Results:
    print(f"How many times faster the {KERNEL_NAME} kernel is; under 1 it is slower.\n")
    print(f"| Tree, leaves | Operation | µs a leaf | {' | '.join(PEERS)} |")
    print("| --- | --- |" + " ---: |" * (1 + len(PEERS)))
    results: Results = {}
    for title, make in (TREES | UNSHARED_TREES).items():
        tree = make()
        leaves = len(pytree.tree_leaves(tree))
        with pytree.dict_insertion_ordered(title != SORTED_MODEL):
            for operation, calls in operations(tree, with_text=title.startswith("model")).items():
                seconds = best_times(calls, rounds if leaves < 10_000 else max(rounds // 3, 1))
                times = results[title, operation] = {k: t / leaves for k, t in seconds.items()}
                ours = times["engine"]
                ratios = [f"{times[peer] / ours:.2f}" if peer in times else "" for peer in PEERS]
                print(f"| {title} | `{operation}` | {ours * 1e6:.3f} | {' | '.join(ratios)} |")
    return results


def model(layers: int, heads: int = 2) -> dict[str, Any]:
    """A transformer's parameters: ten leaves a layer, three more, and `heads` more."""

    def layer() -> dict[str, Any]:
        return {
            "attention": {"query": 0.0, "key": 0.0, "value": 0.0, "output": 0.0},
            "mlp": [{"weight": 0.0, "bias": 0.0}, {"weight": 0.0, "bias": 0.0}],
            "norms": (0.0, 0.0),
        }

    return {
        "embedding": 0.0,
        "layers": [layer() for _ in range(layers)],
        "norm": {"scale": 0.0, "offset": 0.0},
        "heads": [0.0] * heads,
    }


def register_dataclasses() -> None:
    for cls in (Linear, Conv, Block):
        pytree.register_dataclass(cls, serialized_type_name=cls.__name__)
        torch_pytree.register_dataclass(cls, serialized_type_name=cls.__name__)
        optree.dataclasses.register_node(cls, namespace=OPTREE_OPTIONS["namespace"])
        jax.tree_util.register_dataclass(cls)


def operations(tree: Any, with_text: bool) -> dict[str, dict[str, Callable[[], object]]]:
    """For each operation, the call that does it in each library that has it."""

    def first(leaf: Any, other: Any = None) -> Any:
        return leaf

    def hash_of_spec(flatten: Callable[[], Any]) -> int:
        return hash(flatten()[1])

    libraries: dict[str, tuple[Any, dict[str, Any]]] = {
        "engine": (pytree, {}),
        "torch": (torch_pytree, {}),
        "optree": (optree, OPTREE_OPTIONS),
        "JAX": (jax.tree_util, {}),
    }
    found: dict[str, dict[str, Callable[[], object]]] = {}
    for name, (library, options) in libraries.items():
        leaves, spec = library.tree_flatten(tree, **options)
        calls = {
            "tree_flatten": partial(library.tree_flatten, tree, **options),
            "tree_unflatten": partial(
                library.tree_unflatten, *((leaves, spec) if name == "torch" else (spec, leaves))
            ),
            "tree_leaves": partial(library.tree_leaves, tree, **options),
            "tree_map": partial(library.tree_map, first, tree, **options),
            "tree_map, two trees": partial(library.tree_map, first, tree, tree, **options),
        }
        if name != "torch":
            calls["tree_flatten and hash"] = partial(hash_of_spec, calls["tree_flatten"])
        if with_text and name in ("engine", "torch"):
            # torch remembers each text that it has loaded, so its cache is stepped around.
            loads = getattr(library.treespec_loads, "__wrapped__", library.treespec_loads)
            calls["treespec_dumps"] = partial(library.treespec_dumps, spec)
            calls["treespec_loads"] = partial(loads, library.treespec_dumps(spec))
        for operation, call in calls.items():
            found.setdefault(operation, {})[name] = call
    return found


def best_times(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The least seconds that one call took in each library."""
    repeats = {name: int(SECONDS_A_TURN / time_of(call, 1)) + 1 for name, call in calls.items()}
    turns = [{name: time_of(calls[name], repeats[name]) for name in calls} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in calls}


def time_of(call: Callable[[], object], repeats: int) -> float:
    start = thread_time()
    for _ in range(repeats):
        call()
    return (thread_time() - start) / repeats


def import_seconds(statement: str) -> float:
    """From bytecode, in an interpreter that has loaded only `os`, as every start-up does."""
    code = (
        f"import os; from time import thread_time as now; start = now(); {statement}; "
        "print(now() - start)"
    )
    folders = (os.path.dirname(package.__path__[0]) for package in (pytree, optree))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return float(subprocess.check_output([sys.executable, "-S", "-c", code], env=environment))


def report_targets(results: Results, rounds: int) -> int:
    rows: list[tuple[str, float, bool]] = []
    is_compiled = KERNEL_NAME == "C"
    targets = TARGETS + C_TARGETS if is_compiled else TARGETS
    peers_to_match = ("optree", "JAX") if is_compiled else ()
    for operation, peer, least in targets:
        times = results[MODEL, operation]
        ratio = times[peer] / times["engine"]
        rows.append((f"`{operation}` at least {least:g}x as fast as {peer}", ratio, ratio >= least))
    for peer in peers_to_match:
        ratio, title, operation = min(
            (times[peer] / times["engine"], *row)
            for row, times in results.items()
            # Unflattening in sorted mode restores each dict's own order, which JAX does not.
            if row[0] in TREES
            and peer in times
            and (*row, peer) != (SORTED_MODEL, "tree_unflatten", "JAX")
        )
        target = f"level with {peer} on all trees with targets; closest: `{operation}`, {title}"
        rows.append((target, ratio, ratio >= 1))
    # Timed again, in turns: the two rows of the table may be a minute apart.
    sizes = {title: operations(TREES[title](), with_text=True) for title in (MODEL, LARGE_MODEL)}
    for operation in dict.fromkeys(operation for operation, _, _ in TARGETS):
        calls = {title: found[operation]["engine"] for title, found in sizes.items()}
        seconds = best_times(calls, rounds)
        small, large = seconds[MODEL], seconds[LARGE_MODEL] / 100
        target = f"`{operation}` at most {MOST_GROWTH:g}x the time a leaf at 100,000 leaves"
        rows.append((target, large / small, large / small <= MOST_GROWTH))
    for statement, least in IMPORT_TARGETS.items():
        turns = [
            (import_seconds(statement), import_seconds("import optree")) for _ in range(rounds)
        ]
        ours, theirs = map(min, zip(*turns, strict=True))
        target = f"`{statement}` ({ours * 1e3:.0f} ms) at least {least:g}x as fast as optree's"
        rows.append((target, theirs / ours, theirs / ours >= least))
    print("\n| Target | Measured | Met |\n| --- | ---: | --- |")
    for target, measured, is_met in rows:
        print(f"| {target} | {measured:.2f} | {'yes' if is_met else 'no'} |")
    return 0 if all(is_met for _, _, is_met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
