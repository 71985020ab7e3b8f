"""Why a release of torch will not load a file."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from treespec_lsp.formats.common.archives import Archive
from treespec_lsp.formats.common.columns import Column
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.loading.graph import ATEN, ExportedGraph
from treespec_lsp.loading.release import Release, ReleaseNumber
from treespec_lsp.loading.table import known_releases

# What a loader does that none of its files lists, by the first release that does it.
_FIRST_TO_READ = {"flat": (0, 0), "pickled": (2, 8), "raw": (2, 9), "compiled": (2, 6)}
_FIRST_TO_READ_PACKAGE_IN_FOLDER = (2, 8)
_FIRST_TO_IGNORE_UNKNOWN_FIELDS = (2, 9)
_FIRST_TO_MISREAD_OLD_CONTROL_FLOW = (2, 8)
_FIRST_TO_COUNT_BRACKETS = (2, 7)
_FIRST_TO_REPLAY_ASSERTIONS = (2, 9)

# Export writes these into sizes, and the loader knows only those in `Release.size_functions`.
_GENERATED_FUNCTION = r"\b(?:OpaqueUnaryFn|BitwiseFn)_\w+"
# Most values of a graph are of these, which no release has changed.
_UNCHANGED_CLASSES = ("SymInt", "Device", "TensorArgument")

Cause = Literal[
    "layout",
    "package",
    "schema",
    "field",
    "variant",
    "dtype",
    "operator",
    "old-control-flow",
    "verifier",
    "submodule-name",
    "size-function",
]


class Refusal(NamedTuple):
    """`subject` is the version, name or number in the file that the loader fails at."""

    cause: Cause
    subject: str = ""


def loading_releases(archive: Archive) -> list[ReleaseNumber]:
    """The releases in the table that load it, given the right devices and imports."""
    graphs = [ExportedGraph(parts.graph) for parts in archive.exported]
    return [
        number
        for number, release in known_releases().items()
        if not archive_refusal(archive, release)
        and not any(graph_refusal(graph, release) for graph in graphs)
    ]


def loads(archive: Archive | None, graph: ExportedGraph, release: Release) -> bool:
    """Whether the release loads one program, which has no archive if it was unpacked."""
    return not ((archive and archive_refusal(archive, release)) or graph_refusal(graph, release))


def archive_refusal(archive: Archive, release: Release) -> Refusal | None:
    """What keeps the release from reaching the archive's programs."""
    if archive.layout == "compiled":
        first = _FIRST_TO_READ_PACKAGE_IN_FOLDER if archive.top else _FIRST_TO_READ["compiled"]
        return Refusal("package") if release.number < first else None
    if release.number < _FIRST_TO_READ[archive.layout]:
        return Refusal("layout")
    if archive.layout == "flat" and release.schema_version and not is_for_executorch(archive):
        version = archive.markers.get("version", b"")[:20].decode(errors="replace")
        if version and version.partition(".")[0] != str(release.schema_version[0]):
            return Refusal("schema", version)
    return None


def is_for_executorch(archive: Archive) -> bool:
    """Then `executorch.exir.load` reads it, and the release of torch decides nothing."""
    return any(ExportedGraph(parts.graph).is_executorchs for parts in archive.exported)


def graph_refusal(graph: ExportedGraph, release: Release) -> Refusal | None:
    """The first thing in a program that the release fails at."""
    return None if graph.is_executorchs else next(_graph_refusals(graph, release), None)


def _graph_refusals(graph: ExportedGraph, release: Release) -> Iterator[Refusal]:
    written, read = graph.schema_version, release.schema_version
    if written and read and written[0] != read[0] and written != (0, 0):
        yield Refusal("schema", "{}.{}".format(*written))
    yield from _unknown_to_schema(graph.root, release)
    for target in graph.operators if release.operators else ():
        if target.startswith(ATEN) and not release.has_operator(target.removeprefix(ATEN)):
            yield Refusal("operator", target)
    if release.number >= _FIRST_TO_MISREAD_OLD_CONTROL_FLOW:
        yield from _old_control_flow(graph)
    for verifier in graph.verifiers if release.verifiers else ():
        if verifier and verifier not in release.verifiers:
            yield Refusal("verifier", verifier)
    yield from _unsplittable_names(graph, release)
    if graph.may_have_generated_function:
        yield from _unknown_size_functions(graph, release)


def _unknown_to_schema(root: Column, release: Release) -> Iterator[Refusal]:
    """Follows the release's schema through the JSON, as its loader does."""
    pending = [(root, "ExportedProgram")] if "ExportedProgram" in release.schema else []
    while pending:
        column, type_name = pending.pop()
        *containers, class_name = type_name.split()
        for container in containers:
            column = column.list_items if container == "list" else column.dict_values
        kind, members = release.schema[class_name]
        if kind == "enum":
            numbers = set(map(str, set(column.of_type(int))))
            yield from (Refusal("dtype", number) for number in sorted(numbers - members.keys()))
            continue
        keys = set(members)
        if kind == "union" or release.number < _FIRST_TO_IGNORE_UNKNOWN_FIELDS:
            for key in sorted(column.keys - keys):
                yield Refusal("variant" if kind == "union" else "field", key)
            keys &= column.keys
        for key in sorted(keys):
            if _can_be_refused(members[key].rpartition(" ")[2], release) and column[key]:
                pending.append((column[key], members[key]))


def _can_be_refused(class_name: str, release: Release) -> bool:
    """Whether it is worth looking at the values of a type."""
    definition = release.schema.get(class_name)
    if definition is None or class_name in _UNCHANGED_CLASSES:
        return False
    return definition.kind != "enum" or class_name == "ScalarType"


def _old_control_flow(graph: ExportedGraph) -> Iterator[Refusal]:
    """A node that does not say how it returns is taken to return one value, and not a list."""
    targets = {name for name in graph.operators if name.startswith("torch.ops.higher_order.")}
    for node in graph.calls_of(targets):
        outputs = pick(node, list, "outputs") or []
        is_list = len(outputs) == 1 and pick(outputs[0], list, "as_tensors") is not None
        if is_list and not node.get("is_hop_single_tensor_return"):
            yield Refusal("old-control-flow", node["target"])


def _unknown_size_functions(graph: ExportedGraph, release: Release) -> Iterator[Refusal]:
    """The loader reads any function, and fails once it has to work out the range of one."""
    expressions = graph.symbolic_sizes
    if release.number >= _FIRST_TO_REPLAY_ASSERTIONS:
        expressions = expressions | graph.assertions
    for expression in sorted(expressions):
        for function in re.findall(_GENERATED_FUNCTION, expression):
            if function not in release.size_functions:
                yield Refusal("size-function", function)


def _unsplittable_names(graph: ExportedGraph, release: Release) -> Iterator[Refusal]:
    """The loader cuts a node's modules at semicolons, and each into three parts at commas."""
    counts_brackets = release.number >= _FIRST_TO_COUNT_BRACKETS
    for stack in graph.submodule_records:
        for record in stack.split(";"):
            if _commas(record, counts_brackets) != 2:
                yield Refusal("submodule-name", _name_at_fault(graph, record))


def _commas(record: str, counts_brackets: bool) -> int:
    """How many of them the loader cuts at."""
    if not any(bracket in record for bracket in "()[]"):
        return record.count(",")
    if not counts_brackets:
        return len(re.findall(r"(?<!\(),(?!\()", re.sub(r"\([^)\n]{0,999}\)", "", record)))
    depth = commas = 0
    for character in record:
        depth += (character in "([") - (character in ")]")
        commas += character == "," and depth == 0
    return commas


def _name_at_fault(graph: ExportedGraph, record: str) -> str:
    """The program also lists its modules by name, where nothing can be mistaken for a separator."""
    names = graph.root["graph_module"]["module_call_graph"].list_items["fqn"].of_type(str)
    suspects = [name for name in names if re.search(r"[,;()\[\]]", name)]
    inside = [name for name in suspects if name.partition(";")[0] in record]
    return next(iter(inside or suspects), record)
