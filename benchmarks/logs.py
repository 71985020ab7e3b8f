"""Times `treespec explain` on a long log, as a whole process: `python benchmarks/logs.py [MB]`.

The peer is a Python process that searches each line for one word. The error is at the log's end.
"""

import compileall
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from check import BIN, ROOT, measure

ERROR = ROOT / "tests/data/logs/loading/removed-operator-on-2.14.log"
SEARCH = "[line for line in open('job.log', encoding='utf-8') if 'Error' in line]"
WORDS = ["batch", "input", "expected", "failed", "structure", "version", "file", "model", "tensor"]


def training(line: str, step: int) -> str:
    return f"[rank{step % 8}]: 2026-01-05 10:{step % 60:02}:01,{step % 1000:03} {line}\n"


def coloured(line: str, step: int) -> str:
    return f"\x1b[32m10:{step % 60:02}:01\x1b[0m {'█' * (step % 10)} {line}\n"


def docker(line: str, step: int) -> str:
    return json.dumps({"log": f"{line}\n", "stream": "stderr", "time": f"{step}Z"}) + "\n"


def write_log(path: Path, megabytes: int, keep: Callable[[str, int], str]) -> None:
    choose = random.Random(0)
    with path.open("w", encoding="utf-8") as log:
        step = size = 0
        while size < megabytes * 1_000_000:
            step += 1
            words = " ".join(choose.choices(WORDS, k=3))
            line = (
                f"INFO step {step} loss={choose.random():.4f} id={choose.getrandbits(64):x} {words}"
            )
            size += log.write(keep(line, step))
        log.writelines(keep(line, 0) for line in ERROR.read_text(encoding="utf-8").splitlines())


def main() -> None:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 200
    for package in ("core", "server"):  # An installed package has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    print("| Log | `explain` | A search of its lines | Times as long |\n| --- | --- | --- | --- |")
    for keep in (training, coloured, docker):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_log(folder / "job.log", megabytes, keep)
            commands = [str(BIN / "treespec"), "explain", "job.log"], [sys.executable, "-c", SEARCH]
            runs = [[measure(command, folder, 0) for command in commands] for _ in range(3)]
        ours, peer = map(min, zip(*runs, strict=True))
        ratio = ours.seconds / peer.seconds
        print(f"| {megabytes} MB, {keep.__name__} | {ours} | {peer} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
