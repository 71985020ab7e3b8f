"""Coverage-guided fuzzing: `python -m tests.fuzz.with_atheris [SECONDS [TARGET...]]`.

What is learnt, and any input that fails, is kept under `build/fuzz/`.
"""

import subprocess
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["treespec_core", "treespec_lsp"]):
    from tests.fuzz.targets import TARGETS


def fuzz(name, seconds):
    folder = Path("build/fuzz", name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name].seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={folder}-"]
    atheris.Setup(
        [sys.argv[0], *flags, "-verbosity=0", "-print_final_stats=1", str(folder)],
        TARGETS[name].run,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    seconds, *names = sys.argv[1:] or ["180"]
    if len(names) == 1:
        fuzz(names[0], seconds)
    # The fuzzer ends its process, so each target has its own.
    for name in names or TARGETS:
        subprocess.run([sys.executable, "-m", __spec__.name, seconds, name], check=True)
