"""What the JSON of an exported program uses. Each fact is gathered when first asked for."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from treespec_lsp.formats.common.columns import Column, RootColumn
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.loading.release import ReleaseNumber, release_number

ATEN = "torch.ops.aten."
_ASSERT = f"{ATEN}_assert_scalar.default"

# The last release that does not name itself in a file, and its schema.
_UNNAMED_WRITER, _UNNAMED_WRITERS_SCHEMA = (2, 4), (5, 3)


class ExportedGraph:
    """A program's graph, with those of its branches and blocks. It may be damaged in any way."""

    def __init__(self, root: RootColumn) -> None:
        self.root = root
        self._json = root.values[0] if root else None
        self.signature = root["graph_module"]["signature"]

    @cached_property
    def schema_version(self) -> tuple[int, int] | None:
        major, minor = (pick(self._json, int, "schema_version", key) for key in ("major", "minor"))
        return None if major is None or minor is None else (major, minor)

    @cached_property
    def writer_version(self) -> str | None:
        """The torch that wrote it, such as `2.13.0+cpu`."""
        version = pick(self._json, str, "torch_version")
        if version is None and self.schema_version == _UNNAMED_WRITERS_SCHEMA:
            return "{}.{}".format(*_UNNAMED_WRITER)
        return version if version and release_number(version) else None

    @property
    def writer(self) -> ReleaseNumber | None:
        return release_number(self.writer_version or "")

    @property
    def is_executorchs(self) -> bool:
        """`executorch.exir.save` has its own schema, with a mix of keys that no torch writes."""
        return {"dialect", "verifiers"} <= self.root.keys and "torch_version" not in self.root.keys

    @property
    def verifiers(self) -> list[str]:
        return self.root["verifiers"].list_items.of_type(str)

    @cached_property
    def levels(self) -> list[Column]:
        """The graphs at each depth of nesting."""
        levels, graphs = [], self.root["graph_module"]["graph"]
        while graphs:
            levels.append(graphs)
            graphs = _arguments(graphs)["as_graph"]["graph"]
        return levels

    @cached_property
    def operators(self) -> list[str]:
        """The targets of its nodes and the operators among their arguments, in order of use."""
        names = []
        for graphs in self.levels:
            names += graphs["nodes"].list_items["target"].of_type(str)
            names += _arguments(graphs)["as_operator"].of_type(str)
        return list(dict.fromkeys(names))

    def calls_of(self, targets: Collection[str]) -> Iterator[dict[str, Any]]:
        """The nodes that call one of them."""
        for graphs in self.levels if targets else ():
            for node in graphs["nodes"].list_items.objects:
                target = node.get("target")
                if type(target) is str and target in targets:
                    yield node

    @cached_property
    def argument_names(self) -> dict[str, set[str]]:
        """Those that each aten operator is given."""
        names: dict[str, set[str]] = {
            target: set() for target in self.operators if target.startswith(ATEN)
        }
        for node in self.calls_of(names):
            given = names[node["target"]]
            try:
                for argument in node["inputs"]:
                    given.add(argument["name"])
            except (KeyError, TypeError):
                continue
        return names

    @cached_property
    def devices(self) -> list[str]:
        """Those that its nodes name, as `to` or `ones` do. The records of values do not count."""
        found = set()
        for graphs in self.levels:
            for device in _arguments(graphs)["as_device"].objects:
                found.add((pick(device, str, "type"), pick(device, int, "index")))
        return sorted(kind if index is None else f"{kind}:{index}" for kind, index in found if kind)

    @cached_property
    def submodule_records(self) -> list[str]:
        """The distinct texts, as `key,path,class`, by which nodes name the modules around them."""
        stacks = []
        for graphs in self.levels:
            stacks += graphs["nodes"].list_items["metadata"]["nn_module_stack"].of_type(str)
        return [stack for stack in dict.fromkeys(stacks) if stack]

    @cached_property
    def may_have_generated_function(self) -> bool:
        """Such as `OpaqueUnaryFn_sqrt`. Few programs have one, and their sizes are many."""
        return "Fn_" in self.root.text

    @cached_property
    def symbolic_sizes(self) -> set[str]:
        """Those of all its tensors, in sympy's notation."""
        found = set()
        for graphs in self.levels:
            sizes = graphs["tensor_values"].dict_values["sizes"].list_items
            found.update(sizes["as_expr"]["expr_str"].of_type(str))
        return found

    @cached_property
    def assertions(self) -> set[str]:
        """The conditions on sizes that it checks as it runs, in sympy's notation."""
        names = {
            pick(arguments_by_name(node), str, "self", "as_sym_bool", "as_name")
            for node in self.calls_of({_ASSERT} & set(self.operators))
        }
        return {
            pick(condition, str, "as_expr", "expr_str") or ""
            for graphs in self.levels
            for conditions in graphs["sym_bool_values"].objects
            for name, condition in conditions.items()
            if name in names
        }

    @property
    def stored_names(self) -> list[str]:
        """The parameters, buffers and constants that it takes from the files beside it."""
        inputs = self.signature["input_specs"].list_items
        kinds = ("parameter", "buffer", "tensor_constant")
        return [name for kind in kinds for name in inputs[kind][f"{kind}_name"].of_type(str)]


def arguments_by_name(node: dict[str, Any]) -> dict[str, Any]:
    """Each is an object with one variant, such as `{"as_bool": true}`."""
    arguments = pick(node, list, "inputs") or ()
    return {pick(each, str, "name") or "": pick(each, dict, "arg") for each in arguments}


def _arguments(graphs: Column) -> Column:
    return graphs["nodes"].list_items["inputs"].list_items["arg"]


def operator_name(target: str) -> str:
    """`aten::add.Tensor` for `torch.ops.aten.add.Tensor`. Any other text stays as it is."""
    if not target.startswith("torch.ops."):
        return target
    return target.removeprefix("torch.ops.").removesuffix(".default").replace(".", "::", 1)
