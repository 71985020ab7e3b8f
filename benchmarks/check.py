"""Times `treespec check` beside its peers, as whole processes: `python benchmarks/check.py`.

Runs of both sides alternate, and each side's best time counts. Memory is the peak resident set.
"""

import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import specs

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
CHECK = [str(BIN / "treespec"), "check"]
PEER = [str(BIN / "check-jsonschema"), "--schemafile", "schema.json"]

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
print(time.perf_counter() - start, megabytes, os.waitstatus_to_exitcode(status))
"""
_EXPORT = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x.reshape(x.shape[0], 4, -1).sum(1)

sizes = [dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)]
program = torch.export.export(Model(), (torch.ones(3, 16),), dynamic_shapes=sizes)
torch.export.save(program, "dynamic.pt2")
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def main() -> None:
    for package in ("core", "server"):  # An installed package has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "schema.json").write_text(json.dumps(specs.plain_schema()))
        print("| Work | Ours | Peer | Times faster |\n| --- | --- | --- | --- |")
        shutil.copy(ROOT / "tests/data/corpus/pt2/kwargs.pt2", folder / "model.pt2")
        load = [sys.executable, "-c", "import torch; torch.export.load('model.pt2')"]
        compare("a small `.pt2`, against `torch.export.load`", [*CHECK, "model.pt2"], load, folder)
        signatures(folder)
        for leaves in (1_000, 100_000):
            for variant, make in specs.VARIANTS.items():
                (folder / "spec.json").write_text(make(leaves))
                compare(
                    f"{leaves:,} leaves, {variant}",
                    [*CHECK, "spec.json"],
                    [*PEER, "spec.json"],
                    folder,
                    status=int(make is specs.with_late_fault),
                    peer_runs=3 if leaves == 1_000 else 1,
                )
        small, names = specs.model_spec(10), [f"{number}.json" for number in range(2_000)]
        for file in names:
            (folder / file).write_text(small)
        compare("2,000 files of 10 leaves", [*CHECK, *names], [*PEER, *names], folder)
        growth(folder)
        walks(folder)


def compare(
    work: str, ours: list[str], peer: list[str], folder: Path, status: int = 0, peer_runs: int = 3
) -> None:
    our_costs, peer_costs = [], []
    for run in range(7):
        our_costs.append(measure(ours, folder, status))
        if run < peer_runs:
            peer_costs.append(measure(peer, folder, status))
    best, best_peer = min(our_costs), min(peer_costs)
    print(f"| {work} | {best} | {best_peer} | {best_peer.seconds / best.seconds:.1f} |", flush=True)


def signatures(folder: Path) -> None:
    """On a program with dynamic sizes, whose ten guards have to be shortened."""
    subprocess.run([sys.executable, "-c", _EXPORT], cwd=folder, check=True)
    command = str(BIN / "treespec")
    subprocess.run([command, "signature", "dynamic.pt2", "-o", "old.json"], cwd=folder, check=True)
    load = [sys.executable, "-c", "import torch; torch.export.load('dynamic.pt2')"]
    for work, arguments in (
        ("`signature` of a small `.pt2`", ["signature", "dynamic.pt2"]),
        ("`diff` of two of them", ["diff", "dynamic.pt2", "dynamic.pt2"]),
        ("`diff` of a stored signature and one", ["diff", "old.json", "dynamic.pt2"]),
    ):
        compare(f"{work}, against loading one", [command, *arguments], load, folder)


def growth(folder: Path) -> None:
    print("\n| Input | 100,000 leaves | 1,000,000 leaves | Time | Memory |")
    print("| --- | --- | --- | --- | --- |")
    for work, make, status in (
        ("valid", specs.model_spec, 0),
        ("a fault for every two leaves", specs.with_many_faults, 1),
    ):
        costs = []
        for leaves in (100_000, 1_000_000):
            (folder / "spec.json").write_text(make(leaves))
            costs.append(min(measure([*CHECK, "spec.json"], folder, status) for _ in range(3)))
        time, memory = (large / small for small, large in zip(*costs, strict=True))
        print(f"| {work} | {costs[0]} | {costs[1]} | {time:.1f}x | {memory:.1f}x |", flush=True)


def walks(folder: Path) -> None:
    print("\n| A walk of | Ours | Against | Times as long |\n| --- | --- | --- | --- |")

    def row(work: str, ours: Path, against: str, other: list[str]) -> None:
        command = [*CHECK, "--skip-unrelated", str(ours)]
        costs = [(measure(command, folder, 0), measure(other, folder, 0)) for _ in range(3)]
        best, best_other = map(min, zip(*costs, strict=True))
        share = best.seconds / best_other.seconds
        print(f"| {work} | {best} | {against}: {best_other} | {share:.2f} |", flush=True)

    config = {"data_format": ["int"] * 10, "data_spec": specs.model_spec(10)}
    for workers in (100, 1_000):
        (folder / str(workers)).mkdir()
        for rank in range(workers):
            index = json.dumps({"chunks": [], "config": config})
            (folder / f"{workers}/{rank}.index.json").write_text(index)
    row("1,000 LitData worker indexes", folder / "1000", "100 of them", [*CHECK, "100"])
    sample = json.dumps({"text": "hello", "mel_spec": [[0.125, 0.5] * 4] * 8})
    rows = [sample] * (100_000_000 // len(sample))
    file = folder / "unrelated/data.json"
    file.parent.mkdir()
    read = [sys.executable, "-c", f"any('children_spec' in line for line in open({str(file)!r}))"]
    for kind, text in (("JSON", "[{}]".format(",\n".join(rows))), ("JSON Lines", "\n".join(rows))):
        file.write_text(text)
        row(f"100 MB of unrelated {kind}", file.parent, "a search of its lines in Python", read)


def measure(command: list[str], folder: Path, status: int) -> Cost:
    output = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command], cwd=folder)
    seconds, megabytes, found = output.split()
    if int(found) != status:
        raise SystemExit(f"{command[:3]} exited with {int(found)}, not {status}")
    return Cost(float(seconds), float(megabytes))


if __name__ == "__main__":
    main()
