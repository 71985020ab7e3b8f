"""The file that `treespec signature --output-format json` writes."""

from treespec_core._internal import describe_json
from treespec_lsp.contract.signature import stored
from treespec_lsp.files.bundled import schema_error
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import (
    FoundProgram,
    LeafList,
    Obstacle,
    SpecFacts,
    SpecText,
)
from treespec_lsp.text.json_reader import Value

_WRITE_AGAIN = "write it again with `treespec signature MODEL --output-format json -o FILE`"


def recognises(container: JsonContainer) -> bool:
    return stored.VERSION_KEY in (pick(container.root.data, dict) or ())


def read(container: JsonContainer) -> None:
    if container.json.errors:
        return
    if obstacle := _obstacle(container.root):
        container.obstacles.append(obstacle)
        return
    specs = container.root.get("specs")
    assert specs is not None
    programs: dict[object, FoundProgram] = {}
    for entry in specs.items:
        name, facts = stored.read_program_name(entry.data), stored.read_facts(entry.data)
        role = entry.data["role"]
        # A tree that is neither inputs nor outputs has no partner.
        key = name if role in ("input", "output") else (entry.data["name"],)
        program = programs.get(key) or FoundProgram(name, None, None, facts)
        if role == "output":
            programs[key] = program._replace(outputs=_spec(container, entry))
        else:
            programs[key] = program._replace(inputs=_spec(container, entry))
    for program in programs.values():
        container.add(program)


def _spec(container: JsonContainer, entry: Value) -> SpecText | None:
    data, leaves, fields = entry.data, entry.get("leaves"), entry.get("namedtuple_fields")
    assert leaves is not None
    listed = LeafList(
        "signature",
        list(map(stored.read_leaf, leaves.data)),
        leaves.key_span or leaves.span,
        item_spans=[item.span for item in leaves.items],
    )
    tuples = {str(item.key): names_in(item) for item in (fields.items if fields else ())}
    facts = SpecFacts(
        listed,
        stored.read_constraints(data),
        arg_names=names_in(entry.get("argument_names")),
        kwarg_names=names_in(entry.get("keyword_names")),
        namedtuple_fields={name: names for name, names in tuples.items() if names},
    )
    return container.spec(entry.get("tree"), data["name"], data["role"], facts)


def _obstacle(root: Value) -> Obstacle | None:
    version = root.get(stored.VERSION_KEY) or root
    if version.data != stored.VERSION:
        message = f"unknown version: found {describe_json(version.data)}"
        hint = f"this release reads version {stored.VERSION}; a newer one may read the file"
        return Obstacle("unknown-version", message, hint, version.span)
    if error := schema_error("signature", root.data):
        steps = tuple(int(step) if step.isdecimal() else step for step in error.path[1:])
        value = root.nearest(steps)[0]
        message = f"this is no valid signature: {error.message.removeprefix('data').lstrip('. ')}"
        is_scalar = not isinstance(value.data, list | dict)
        opener = value.span._replace(end=value.start + 1)
        return Obstacle("invalid", message, _WRITE_AGAIN, value.span if is_scalar else opener)
    names = [spec["name"] for spec in root.data["specs"]]
    if len(set(names)) < len(names):
        return Obstacle(
            "invalid", "this is no valid signature: two specs have one name", _WRITE_AGAIN
        )
    return None
