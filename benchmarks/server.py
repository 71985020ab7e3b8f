"""Times the language server beside vscode-json-language-server: `python benchmarks/server.py`.

The peer is found on PATH, and gets only the shape. Each edit types one character into a key in
the middle of the text, and then pulls the diagnostics. Times are medians; memory is the peak
resident set of the whole session. It needs Linux, for /proc.
"""

import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import specs

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.lsp.client import PULLING, SERVER, Client, position  # noqa: E402

ROUNDS = {1_000: 41, 100_000: 7}
HOVERS = 21


class Cost(NamedTuple):
    edit: float
    hover: float
    megabytes: float


def main() -> None:
    peer = shutil.which("vscode-json-language-server")
    if peer is None:
        sys.exit(
            "put vscode-json-language-server on PATH: npm install vscode-langservers-extracted"
        )
    print("| Text | Edit to diagnostics | Times faster | Hover | Memory | Share of memory |")
    print("| --- | --- | --- | --- | --- | --- |")
    for leaves, rounds in ROUNDS.items():
        for variant, make in specs.VARIANTS.items():
            text, faults = make(leaves), int(make is specs.with_late_fault)
            ours = measure(SERVER, text, rounds, faults)
            theirs = measure([peer, "--stdio"], text, rounds, faults)
            cells = [
                f"{leaves:,} leaves, {variant}",
                f"{ours.edit * 1000:,.1f} ms against {theirs.edit * 1000:,.1f} ms",
                f"{theirs.edit / ours.edit:.1f}",
                f"{ours.hover * 1000:.1f} ms against {theirs.hover * 1000:.1f} ms",
                f"{ours.megabytes:,.0f} MB against {theirs.megabytes:,.0f} MB",
                f"{ours.megabytes / theirs.megabytes:.2f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


def measure(command: list[str], text: str, rounds: int, faults: int) -> Cost:
    settings = {
        "validate": {"enable": True},
        "schemas": [{"fileMatch": ["*.json"], "schema": specs.plain_schema()}],
    }
    client = Client.spawn(command)
    try:
        with tempfile.TemporaryDirectory() as name:
            options = {"handledSchemaProtocols": ["file"]}
            client.initialize(Path(name), capabilities=PULLING, options=options)
            client.notify("workspace/didChangeConfiguration", {"settings": {"json": settings}})
            uri = client.open(Path(name, "spec.json"), text)
            client.pull(uri)
            place = position(text, text.index("bias", len(text) // 2))
            change = {"range": {"start": place, "end": place}, "text": "x"}

            def edit(_: int) -> None:
                client.change(uri, text, [change])
                assert bool(client.pull(uri)) == bool(faults), "both sides find the same"

            edit_seconds = median_seconds(edit, rounds)
            starts = (text.index('"type"', len(text) * n // HOVERS) for n in range(HOVERS))
            places = [position(text, start + 2) for start in starts]
            hover_seconds = median_seconds(
                lambda number: client.ask("hover", uri, position=places[number]), HOVERS
            )
            status = Path(f"/proc/{client.process.pid}/status").read_text()
            peak = re.findall(r"VmHWM:\s*(\d+) kB", status)[0]
            return Cost(edit_seconds, hover_seconds, int(peak) / 1024)
    finally:
        client.close()


def median_seconds(work: Callable[[int], object], rounds: int) -> float:
    times = []
    for number in range(rounds):
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


if __name__ == "__main__":
    main()
