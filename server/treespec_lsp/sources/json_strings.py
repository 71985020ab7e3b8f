"""Any other JSON file with a spec in a string value. A spec is named by its JSON pointer."""

from typing import Any

from treespec_lsp.sources.bare import starts_as_spec
from treespec_lsp.sources.json_container import JsonContainer
from treespec_lsp.sources.records import Contents


def read(container: JsonContainer) -> Contents | None:
    root = container.root
    # Each item: how many of `steps` lead to the value's parent, its own step, and the value.
    pending: list[tuple[int, str | int, Any]] = _inside(root.data, 0)
    steps: list[str | int] = []
    while pending:
        depth, step, data = pending.pop()
        steps[depth:] = [step]
        if not isinstance(data, str):
            pending += _inside(data, depth + 1)
        elif spec := container.spec(root.get(*steps), _pointer(steps), None):
            container.add(spec._replace(is_cut=False))
    # The file is someone else's, and its own syntax, such as comments, is not ours to judge.
    return Contents(container.specs) if container.specs else None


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
