"""Any other JSON file with a spec in a string value. A spec is named by its JSON pointer."""

from collections.abc import Iterator
from typing import Any

from treespec_lsp.formats.common.bare import starts_as_spec
from treespec_lsp.formats.common.json_container import JsonContainer
from treespec_lsp.formats.common.records import Contents, SpecText, lone_tree
from treespec_lsp.text.embedding import Literal, Piece
from treespec_lsp.text.json_reader import read_json
from treespec_lsp.text.lines import LineIndex
from treespec_lsp.text.patterns import lazy_pattern

_LINE = lazy_pattern(r"[^\r\n]+")


def read(container: JsonContainer) -> Contents | None:
    specs = list(_specs(container, ""))
    # Text after the first value is taken for JSON Lines, and its specs are named by line too.
    file, lines = container.file, LineIndex(container.file.text)
    for line in _LINE.finditer(file.text, container.root.end):
        if "children_spec" in line[0] and (json := read_json(line[0])).root is not None:
            row = JsonContainer("", Literal(file, [Piece(*line.span(), None)]), json, json.root)
            specs += _specs(row, f"{lines.locate(line.start())[0] + 1}:")
    # The file is someone else's, and its own syntax, such as comments, is not ours to judge.
    return Contents(list(map(lone_tree, specs))) if specs else None


def _specs(container: JsonContainer, prefix: str) -> Iterator[SpecText]:
    root = container.root
    # Each item: how many of `steps` lead to the value's parent, its own step, and the value.
    pending: list[tuple[int, str | int, Any]] = _inside(root.data, 0)
    steps: list[str | int] = []
    while pending:
        depth, step, data = pending.pop()
        steps[depth:] = [step]
        if not isinstance(data, str):
            pending += _inside(data, depth + 1)
        elif spec := container.spec(root.get(*steps), prefix + _pointer(steps), None):
            yield spec._replace(is_cut=False)


def _inside(data: Any, depth: int) -> list[tuple[int, str | int, Any]]:
    if not isinstance(data, list | dict):
        return []
    return [
        (depth, step, item)
        for step, item in (data.items() if isinstance(data, dict) else enumerate(data))
        if isinstance(item, list | dict) or (isinstance(item, str) and starts_as_spec(item))
    ][::-1]


def _pointer(steps: list[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)
