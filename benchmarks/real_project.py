"""Times the commands in a project that uses transformers: `python benchmarks/real_project.py`.

The project has a decoder from the exporter of transformers, the script that wrote it, and the
script that loads it. That last script is the peer.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from check import BIN, ROOT, Cost, measure

EXPORT = """\
import torch
from transformers import AutoModelForCausalLM, LlamaConfig
from transformers.exporters import DynamoConfig, DynamoExporter

config = LlamaConfig(
    vocab_size=128, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4
)
model = AutoModelForCausalLM.from_config(config).eval()
tokens = torch.ones(1, 4, dtype=torch.long)
inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
exported = DynamoExporter().export_for_generation(model, inputs, DynamoConfig(dynamic=True))
exported.save_pretrained("decoder")
"""
SERVE = """\
import torch
from transformers import AutoTokenizer
from transformers.exporters import ExportedModel

model = ExportedModel.from_pretrained("decoder", trust_remote_code=True)


def tokens_of(text):
    return AutoTokenizer.from_pretrained("tokenizer")(text, return_tensors="pt").input_ids


print(model)
"""
SETTINGS = """\
[models.decoder]
path = "decoder/decode.pt2"
baseline = "decoder.signature.json"
entry = "serve.py"
"""
COMMANDS = (
    "signature decoder/decode.pt2",
    "needs decoder/decode.pt2",
    "check",
    "check --entry serve.py",
    "verify",
)
RUNS = 3


def main() -> None:
    for package in ("core", "server"):  # An installed package has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        write_project(Path(project))
        compare_all(Path(project), Path(cache))


def write_project(folder: Path) -> None:
    (folder / "export.py").write_text(EXPORT)
    (folder / "serve.py").write_text(SERVE)
    subprocess.run([sys.executable, "export.py"], cwd=folder, check=True, capture_output=True)
    store = [BIN / "treespec", "signature", "decoder/decode.pt2", "-o", "decoder.signature.json"]
    subprocess.run(store, cwd=folder, check=True)
    (folder / "treespec.toml").write_text(SETTINGS)


def compare_all(folder: Path, cache: Path) -> None:
    def empty_cache() -> None:
        shutil.rmtree(cache, ignore_errors=True)

    def edit_scripts() -> None:
        for script in folder.glob("*.py"):
            text = script.read_text()
            script.write_text(f"version = {len(text)}\n{text}")

    def best(command: list[str], before: Callable[[], None] = lambda: None) -> Cost:
        costs = []
        for _ in range(RUNS):
            before()
            costs.append(measure(command, folder, 0))
        return min(costs)

    peer = best([sys.executable, "serve.py"])
    print(f"The script that loads the model: {peer}\n")
    print("| Command | First run | Again | After an edit to both scripts |")
    print("| --- | --- | --- | --- |")
    for arguments in COMMANDS:
        command = [str(BIN / "treespec"), *arguments.split()]
        costs = best(command, empty_cache), best(command), best(command, edit_scripts)
        cells = (f"{cost}; {peer.seconds / cost.seconds:.1f} times faster" for cost in costs)
        print(f"| `{arguments}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
