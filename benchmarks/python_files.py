"""Times a keystroke in a Python file beside the first index: `python benchmarks/python_files.py`.

The first index is the time from opening a spec that names an unregistered type to its diagnostic,
for which every Python file is searched. Each keystroke adds to the code, and then pulls the
diagnostics; its time is the median. It adds three characters, as a completion does, since the
findings after a shorter edit are held until a pause.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import discovery

from server import ROOT, median_seconds

sys.path.insert(0, str(ROOT))

from tests.lsp.client import PULLING, Client

FILES = 3_000
ROUNDS = 31


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        discovery.FILES = FILES
        discovery.write_workspace(folder)
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        shutil.rmtree(folder / "broken")
        client = Client.spawn().initialize(folder, capabilities=PULLING)
        node = {"type": "absent.Type", "context": "null", "children_spec": []}
        started = time.perf_counter()
        spec = client.open(folder / "spec.json", json.dumps([1, node]))
        while not client.pull(spec):
            time.sleep(0.02)
        index = time.perf_counter() - started
        client.notify("textDocument/didClose", {"textDocument": {"uri": spec}})
        print(f"| Keystroke in | To diagnostics | Share of the first index, {index:.2f} s |")
        print("| --- | --- | --- |")
        for file, word, has_findings in (
            ("serve.py", "mask=", True),
            ("export.py", "margin =", False),
            ("shop/data.py", "tokens:", True),
        ):
            seconds = keystroke(client, folder / file, word, has_findings)
            print(f"| `{file}` | {seconds * 1000:.0f} ms | 1/{index / seconds:.0f} |")
        client.close()


def keystroke(client: Client, path: Path, word: str, has_findings: bool) -> float:
    uri = client.open(path, language="python")
    client.pull(uri)
    offset = client.texts[uri].index(word) + len(word.rstrip(" =:"))

    def type_one(_: int) -> None:
        client.edit(uri, offset, offset, "sss")
        if bool(found := client.pull(uri)) != has_findings:
            sys.exit(f"{path.name} has the diagnostics {found}")

    seconds = median_seconds(type_one, ROUNDS)
    client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    return seconds


if __name__ == "__main__":
    main()
