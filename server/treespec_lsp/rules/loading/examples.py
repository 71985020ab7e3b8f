"""Writes the least program that a rule's example can be made of."""

import json

from treespec_lsp.rules.framework.example_specs import LEAF, node, spec


def program_file(target: str, *, stack: str | None = None, **arguments: object) -> dict[str, str]:
    """The JSON of a program of one node. Each of `arguments` is such as `{"as_bool": True}`."""
    call: dict[str, object] = {"target": f"torch.ops.{target}"}
    if arguments:
        call["inputs"] = [{"name": name, "arg": value} for name, value in arguments.items()]
    if stack:
        call["metadata"] = {"nn_module_stack": stack}
    inputs = node(
        "builtins.tuple", "null", node("builtins.tuple", "null", LEAF), node("builtins.dict", "[]")
    )
    roots = {"in_spec": inputs, "out_spec": LEAF}
    signature = {key: " ".join(spec(root).split()) for key, root in roots.items()}
    nodes, calls = json.dumps({"nodes": [call]}), json.dumps([{"fqn": "", "signature": signature}])
    module = f'  "graph": {nodes},\n  "module_call_graph": {calls}'
    return {"model.json": f'{{"graph_module": {{\n{module}\n}}}}'}


def target_file(release: str) -> dict[str, str]:
    return {"treespec.toml": f'torch = "{release}"\n'}
