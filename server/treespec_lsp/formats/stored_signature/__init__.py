"""The file that `treespec signature --output-format json` writes."""

from treespec_core._internal import describe_json
from treespec_lsp.contract.signature import stored
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import (
    FoundProgram,
    LeafList,
    Obstacle,
    SpecFacts,
    SpecText,
)
from treespec_lsp.formats.stored_signature.layout import Flaw, layout_flaw, likely_key
from treespec_lsp.text.json_reader import Value

_WRITE_AGAIN = "write it again from the model, with `treespec signature` or `treespec verify`"


def recognises(container: JsonContainer) -> bool:
    keys = list(pick(container.root.data, dict) or ())
    if stored.VERSION_KEY in keys:
        return True
    if "specs" not in keys:
        return False
    is_named_so = container.name.lower().endswith(".signature.json")
    return is_named_so or likely_key(stored.VERSION_KEY, keys, 0.85) is not None


def read(container: JsonContainer) -> None:
    if container.json.errors:
        return
    if obstacle := _unknown_version(container.root):
        container.obstacles.append(obstacle)
        return
    if flaw := layout_flaw(container.root):
        container.obstacles.append(_invalid(flaw))
        return
    from treespec_lsp.formats.stored_signature.meaning import meaning_flaws

    specs = container.root.get("specs")
    assert specs is not None
    container.obstacles += map(_invalid, meaning_flaws(specs.items))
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


def _unknown_version(root: Value) -> Obstacle | None:
    version = root.get(stored.VERSION_KEY)
    if version is None or version.data == stored.VERSION:
        return None
    message = f"unknown version: found {describe_json(version.data)}"
    hint = f"this release reads version {stored.VERSION}; a newer one may read the file"
    return Obstacle("unknown-version", message, hint, version.span)


def _invalid(flaw: Flaw) -> Obstacle:
    message = f"this is no valid signature: {flaw.message}"
    return Obstacle("invalid", message, _WRITE_AGAIN, flaw.span)
