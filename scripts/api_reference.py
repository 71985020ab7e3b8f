"""Writes docs/reference/engine-api.md from the engine's docstrings: `make docs`."""

import inspect
import re
from pathlib import Path

import treespec_core as pytree

PAGE = Path(__file__).parents[1] / "docs/reference/engine-api.md"

SECTIONS = {
    "Flattening": "tree_flatten tree_unflatten tree_leaves tree_iter tree_structure tree_is_leaf "
    "all_leaves dict_insertion_ordered",
    "Mapping": "tree_map tree_map_ tree_map_with_path tree_map_with_path_ tree_map_only "
    "tree_map_only_ tree_replace_nones tree_partition",
    "Reducing": "tree_reduce tree_sum tree_max tree_min tree_all tree_all_only tree_any "
    "tree_any_only",
    "Broadcasting and transposing": "tree_broadcast_prefix broadcast_prefix tree_broadcast_common "
    "broadcast_common tree_transpose tree_transpose_map",
    "Paths": "tree_flatten_with_path tree_leaves_with_path tree_paths tree_accessors "
    "tree_flatten_with_accessor keystr key_get KeyPath SequenceKey MappingKey GetAttrKey "
    "PyTreeAccessor",
    "Specs": "TreeSpec LeafSpec treespec_pprint treespec_custom_types treespec_keypaths "
    "treespec_accessors treespec_path_map treespec_slices path_to_slice entry_to_slice "
    "treespec_subspecs TreeSpecSubspecs treespec_empty_template treespec_widest",
    "Building specs": "treespec_leaf treespec_none treespec_tuple treespec_list treespec_dict "
    "treespec_ordereddict treespec_defaultdict treespec_deque treespec_namedtuple "
    "treespec_from_collection",
    "Comparing": "treespec_diff Difference StructureError",
    "Serializing": "treespec_dumps treespec_loads SERIALIZATION_PROTOCOL",
    "Registering": "register_pytree_node register_pytree_node_class register_namedtuple "
    "register_generic unregister_pytree_node is_registered NodeRegistryEntry reexport",
    "Other libraries": "register_from treespec_from",
    "Dataclasses": "dataclass field make_dataclass register_dataclass register_node",
    "Object graphs": "register_object_graph flatten_to_context unflatten_from_context "
    "context_problems ContextProblem",
    "Leaf metadata": "tree_flatten_with_meta register_leaf_meta unregister_leaf_meta",
    "Arrays and transformers": "tree_ravel register_hf_batch_containers ensure_hf_batch_containers",
    "Namedtuples and structseqs": "is_namedtuple is_namedtuple_class is_namedtuple_instance "
    "namedtuple_fields is_structseq is_structseq_class is_structseq_instance structseq_fields",
}
VALUES = {
    "KeyPath": "The type of a key path: a tuple of `SequenceKey`, `MappingKey` and `GetAttrKey`.",
    "SERIALIZATION_PROTOCOL": "The newest version of the native format, "
    f"`{pytree.SERIALIZATION_PROTOCOL}`.",
}
INTRODUCTION = """\
# Engine API reference

<!-- Generated from the docstrings by `python scripts/api_reference.py`. -->

Everything here is reached through `import treespec_core as pytree`; the [guide](engine.md) shows
how it fits together. In a signature, `**options` stands for `is_leaf=None, none_is_leaf=True,
namespace=''`, which are keyword-only and described under [`tree_flatten`](#tree_flatten).
"""


def render():
    blocks = [INTRODUCTION, "| Subject | Names |\n| --- | --- |"]
    for title, names in SECTIONS.items():
        links = ", ".join(f"[`{name}`](#{name.lower()})" for name in names.split())
        blocks[-1] += f"\n| {title} | {links} |"
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += [f"### {name}", *_entry(name)]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _entry(name):
    if name in VALUES:
        return [VALUES[name]]
    member = getattr(pytree, name)
    blocks = list(map(_markdown, inspect.cleandoc(member.__doc__).split("\n\n")))
    if not isinstance(member, type):
        return [f"```python\n{name}{_signature(member)}\n```", *blocks]
    rows = []
    for attribute, value in vars(member).items():
        is_described = isinstance(value, property) or inspect.isfunction(value)
        if is_described and value.__doc__ and not attribute.startswith("_"):
            call = "" if isinstance(value, property) else _signature(value)
            rows.append(f"| `{attribute}{call}` | {value.__doc__} |")
    if rows:
        blocks.append("\n".join(["| Member | Meaning |", "| --- | --- |", *rows]))
    return blocks


def _signature(function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = str(inspect.Signature(parameters))
    return re.sub(r"(\*, )?is_leaf=None, none_is_leaf=True, namespace=''", "**options", text)


def _markdown(paragraph):
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    title, _, body = paragraph.partition(":\n")
    if title not in ("Args", "Attributes", "Raises"):
        return paragraph
    items = (" ".join(item.split()).split(": ", 1) for item in re.split(r"\n {4}(?=\S)", body))
    listed = "\n".join(f"- `{name}`: {text}" for name, text in items)
    return f"{'Arguments' if title == 'Args' else title}:\n\n{listed}"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
