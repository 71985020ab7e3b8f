"""Times `Signature.validate` against calling `ep.module()` of a model that does nothing.

    python benchmarks/validate.py [--profile]

The two take turns within each round, the best round counts, and the clock is the thread's processor
time. The sizes change from call to call. The exit status is 1 if the target is missed.
"""

import argparse
import cProfile
import pstats
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import thread_time
from typing import Any

import torch
from torch.export import Dim

from treespec_lsp import signature

TARGET = 4.0
ROUNDS = 7
LAYERS = (0, 32)

Call = tuple[tuple[Any, ...], dict[str, Any]]


class Idle(torch.nn.Module):
    def forward(self, tokens: torch.Tensor, *, mask: torch.Tensor, cache: Any = None) -> Any:
        return tokens


def make_call(layers: int, rows: int, length: int) -> Call:
    """Tokens and their mask, and a key and a value for each layer."""
    keywords: dict[str, Any] = {"mask": torch.ones(rows, length)}
    if layers:
        keywords["cache"] = [
            (torch.ones(rows, 2, length, 4), torch.ones(rows, 2, length, 4)) for _ in range(layers)
        ]
    return (torch.ones(rows, length, dtype=torch.long),), keywords


def export(layers: int, path: Path) -> None:
    rows, length = Dim("rows", max=64), Dim("length", max=512)
    sizes: dict[str, Any] = {"tokens": {0: rows, 1: length}, "mask": {0: rows, 1: length}}
    if layers:
        sizes["cache"] = [({0: rows, 2: length},) * 2] * layers
    program = torch.export.export(Idle(), *make_call(layers, 3, 5), dynamic_shapes=sizes)
    torch.export.save(program, path)


def microseconds(function: Callable[..., Any], calls: list[Call]) -> float:
    start = thread_time()
    for arguments, keywords in calls:
        function(*arguments, **keywords)
    return (thread_time() - start) / len(calls) * 1e6


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--profile", action="store_true", help="also show where the time goes")
    options = parser.parse_args()
    is_met = True
    print("| Inputs | `ep.module()` | `validate` | Faster |\n| ---: | ---: | ---: | ---: |")
    for layers in LAYERS:
        with tempfile.TemporaryDirectory() as folder:
            export(layers, path := Path(folder, "model.pt2"))
            module, validate = torch.export.load(path).module(), signature(path).validate
        theirs, ours = [], []
        for turn in range(ROUNDS):
            # No call has the sizes of an earlier one, so remembering a verdict gains nothing.
            calls = [make_call(layers, turn + 2, length) for length in range(2, 102)]
            theirs.append(microseconds(module, calls))
            ours.append(microseconds(validate, calls))
        ratio = min(theirs) / min(ours)
        is_met &= ratio >= TARGET
        print(f"| {2 + 2 * layers} | {min(theirs):.0f} µs | {min(ours):.1f} µs | {ratio:.1f}x |")
        if options.profile:
            with cProfile.Profile() as profile:
                microseconds(validate, [make_call(layers, 20, n) for n in range(2, 102)])
            pstats.Stats(profile).sort_stats("tottime").print_stats("treespec_lsp", 8)
    print(f"\nTarget: {TARGET:.0f}x. {'Met' if is_met else 'MISSED'}.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
