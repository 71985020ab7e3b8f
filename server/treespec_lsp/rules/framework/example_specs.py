"""Writes the small torch specs that the rules' examples are made of."""

import json

LEAF = '{"type": null, "context": null, "children_spec": []}'


def node(name: str, context: object, *children: str) -> str:
    """A node with `context` as it is: pass JSON text where torch stores text."""
    head = f'{{"type": {json.dumps(name)}, "context": {json.dumps(context)}, "children_spec": ['
    body = ",".join("\n  " + child.replace("\n", "\n  ") for child in children)
    return f"{head}{body}\n]}}" if children else f"{head}]}}"


def spec(root: str) -> str:
    return f"[1, {root}]"


def spec_file(name: str, context: object, leaves: int) -> dict[str, str]:
    """An example of one file, which holds one node over some leaves."""
    return {"spec.treespec": spec(node(name, context, *[LEAF] * leaves))}


def torch_module(*lines: str) -> str:
    """The text of a Python module that defines the dataclass `Batch`, and goes on with `lines`."""
    head = "import dataclasses\n\nimport torch\n\n\n@dataclasses.dataclass\nclass Batch:\n"
    return (
        head
        + "    tokens: torch.Tensor\n"
        + "\n\n" * bool(lines)
        + "".join(f"{it}\n" for it in lines)
    )


def defaultdict_file(module: str, factory: str) -> dict[str, str]:
    context = {"default_factory_module": module, "default_factory_name": factory}
    return spec_file("collections.defaultdict", {**context, "dict_context": ["loss"]}, 1)
