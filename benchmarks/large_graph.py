"""Times `treespec signature` of a large graph beside `json.load` of its JSON.

`python benchmarks/large_graph.py [FOLDER]`. torch exports one decoder layer with its two cache
inputs, and that layer is repeated in the JSON, since exporting 50,000 nodes takes a long time.
"""

import compileall
import json
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import torch
from check import BIN, ROOT, measure

LAYERS = 288
_PROGRAM = "layer/models/model.json"


class Layer(torch.nn.Module):
    def forward(self, x: Any, keys: Any, values: Any) -> Any:
        query = x.view(x.shape[0], 1, 2, 4).transpose(1, 2)
        keys, values = torch.cat([keys, query], 2), torch.cat([values, query * 2], 2)
        weights = (query @ keys.transpose(2, 3) * 0.5).softmax(-1)
        mixed = (weights @ values).transpose(1, 2).reshape(x.shape)
        normal = torch.nn.functional.layer_norm(x + mixed, (8,))
        return keys, values, torch.nn.functional.gelu(normal)


class Decoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = Layer()

    def forward(self, x: Any, cache: Any) -> Any:
        return [self.layer(x, keys, values) for keys, values in cache]


def main(folder: Path) -> None:
    for package in ("core", "server"):  # An installed package has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    export_one_layer(folder / "layer.pt2")
    print("| Graph | `signature` | `json.load` | Times as long |\n| --- | --- | --- | --- |")
    for layers in (LAYERS, 10 * LAYERS):
        name = f"{layers}-layers"
        nodes = write_model(folder / "layer.pt2", layers, folder / name)
        ours = [str(BIN / "treespec"), "signature", f"{name}.pt2"]
        peer = [sys.executable, "-c", f"import json; json.load(open('{name}.json'))"]
        costs = [(measure(ours, folder, 0), measure(peer, folder, 0)) for _ in range(3)]
        best, best_peer = map(min, zip(*costs, strict=True))
        graph = f"{nodes:,} nodes, {2 * layers:,} cache inputs"
        print(f"| {graph} | {best} | {best_peer} | {best.seconds / best_peer.seconds:.1f} |")


def export_one_layer(path: Path) -> None:
    batch, length = torch.export.Dim("batch", max=64), torch.export.Dim("length", max=4096)
    arguments = torch.ones(3, 1, 8), [(torch.ones(3, 2, 5, 4), torch.ones(3, 2, 5, 4))]
    sizes = {0: batch}, [({0: batch, 2: length}, {0: batch, 2: length})]
    torch.export.save(torch.export.export(Decoder(), arguments, dynamic_shapes=sizes), path)


def write_model(one_layer: Path, layers: int, stem: Path) -> int:
    """Writes the archive, and its JSON beside it. Gives the number of nodes."""
    with zipfile.ZipFile(one_layer) as source:
        members = {name: source.read(name) for name in source.namelist()}
    program = json.loads(members[_PROGRAM])
    repeat_layer(program["graph_module"], layers)
    members[_PROGRAM] = json.dumps(program).encode()
    stem.with_suffix(".json").write_bytes(members[_PROGRAM])
    with zipfile.ZipFile(stem.with_suffix(".pt2"), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return len(program["graph_module"]["graph"]["nodes"])


def repeat_layer(module: dict[str, Any], layers: int) -> None:
    graph, signature = module["graph"], module["signature"]
    names = {*graph["tensor_values"], *graph["sym_int_values"]} - {"x"}

    def renamed(value: Any, layer: int) -> Any:
        if isinstance(value, dict):
            return {key: renamed(item, layer) for key, item in value.items()}
        if isinstance(value, list):
            return [renamed(item, layer) for item in value]
        return f"{value}_{layer}" if isinstance(value, str) and value in names else value

    for owner, key, shared in [
        *((graph, key, int(key == "inputs")) for key in ("inputs", "outputs", "nodes")),
        (signature, "input_specs", 1),
        (signature, "output_specs", 0),
    ]:
        own = owner[key][shared:]
        owner[key][shared:] = [renamed(item, layer) for layer in range(layers) for item in own]
    for key in ("tensor_values", "sym_int_values"):
        values = graph[key].items()
        graph[key] = {renamed(name, n): value for n in range(layers) for name, value in values}
    call = module["module_call_graph"][0]["signature"]
    takes, gives = json.loads(call["in_spec"]), json.loads(call["out_spec"])
    takes[1]["children_spec"][0]["children_spec"][1]["children_spec"] *= layers
    gives[1]["children_spec"] *= layers
    call["in_spec"], call["out_spec"] = json.dumps(takes), json.dumps(gives)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
