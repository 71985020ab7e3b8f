"""Builds the archive of a program from a short description, in the form that torch stores."""

import json
import re

from tests.building import LEAF, call, dict_of, pt2, torch_spec

DTYPES = {"int64": 5, "float16": 6, "float32": 7}
CONSTANTS = {int: "as_int", float: "as_float", str: "as_string", bool: "as_bool"}


def program(*, gives=None, ranges=None, guards=(), nodes=(), keywords=(), device=None, **takes):
    """A leaf is a text such as `float32[s0, 3]` or `int(s0)`, or else a constant.

    A dict, a list or a tuple of them is a subtree. `keywords` names the keyword arguments.
    """
    graph = {"tensor_values": {}, "sym_int_values": {}, "nodes": list(nodes)}
    inputs, outputs = [], []
    positional = [name for name in takes if name not in keywords]
    in_spec = call(
        *[tree(takes[name], name, graph, inputs) for name in positional],
        **{name: tree(takes[name], name, graph, inputs) for name in keywords},
    )
    out_spec = tree(gives, "result", graph, outputs)
    for tensor in graph["tensor_values"].values() if device else ():
        kind, _, index = device.partition(":")
        tensor["device"] = {"type": kind, "index": int(index) if index else None}
    signature = {
        "in_spec": torch_spec(in_spec),
        "out_spec": torch_spec(out_spec),
        "forward_arg_names": [*positional, *keywords],
    }
    module = {
        "graph": graph,
        "signature": {
            "input_specs": [{"user_input": {"arg": each}} for each in inputs],
            "output_specs": [{"user_output": {"arg": each}} for each in outputs],
        },
        "module_call_graph": [{"fqn": "", "signature": signature}],
    }
    used = re.findall(r"\b[su]\d+\b", json.dumps(graph))
    ends = dict.fromkeys(used, (2, None)) | (ranges or {})
    model = {
        "graph_module": module,
        "range_constraints": {key: {"min_val": a, "max_val": b} for key, (a, b) in ends.items()},
        "guards_code": None if guards is None else list(guards),
    }
    return pt2(model=model)


def tree(value, name, graph, listed):
    if isinstance(value, dict):
        return dict_of({key: tree(it, f"{name}_{key}", graph, listed) for key, it in value.items()})
    if isinstance(value, list | tuple):
        children = [tree(it, f"{name}_{n}", graph, listed) for n, it in enumerate(value)]
        return {
            "type": f"builtins.{type(value).__name__}",
            "context": "null",
            "children_spec": children,
        }
    listed.append(argument(value, name, graph))
    return LEAF


def argument(value, name, graph):
    if found := re.fullmatch(r"(\w+)\[(.*)\]", str(value)):
        sizes = [size(text) for text in found[2].split(", ") if text]
        graph["tensor_values"][name] = {"dtype": DTYPES[found[1]], "sizes": sizes}
        return {"as_tensor": {"name": name}}
    if found := re.fullmatch(r"int\((.*)\)", str(value)):
        graph["sym_int_values"][name] = size(found[1])
        return {"as_sym_int": {"as_name": name}}
    if value is None:
        return {"as_none": True}
    return {CONSTANTS[type(value)]: "Infinity" if value == float("inf") else value}


def size(text):
    return {"as_int": int(text)} if text.isdecimal() else {"as_expr": {"expr_str": text}}


def operator(name, argument, result):
    return {
        "target": f"torch.ops.aten.{name}.default",
        "inputs": [{"name": "self", "arg": {"as_tensor": {"name": argument}}}],
        "outputs": [{"as_tensor": {"name": result}}],
    }


# What torch 2.13 writes for `x.reshape(x.shape[0], 4, -1)`.
MULTIPLE_OF_FOUR = [
    guard.replace("A", "L['x'].size()[0]").replace("B", "L['x'].size()[1]")
    for guard in (
        "((B*A) % (4*A)) == 0",
        "(B*A) == (4*A*(B // 4))",
        "B != 4",
        "(B % 4) == 0",
        "4*A*(B // 4) >= 2",
        "(B // 4) != 1",
        "B == (4*(B // 4))",
        "(B // 4) != 0",
        "A*(B // 4) >= 2",
        "max(1, B // 4) == (B // 4)",
    )
]
