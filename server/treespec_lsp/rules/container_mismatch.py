import json
from collections.abc import Iterator
from pathlib import Path

from treespec_core._internal import UnresolvedTuple, count, located_differences, quote
from treespec_lsp.contract.labels import call_of, label
from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, node, spec
from treespec_lsp.rules.framework.records import Finding, Rule, problems, references, related_at
from treespec_lsp.sources.data.litdata import WORKER_INDEX
from treespec_lsp.specs.located import LocatedSpec, Site


def _index_file(*encodings: str) -> dict[str, str]:
    sample = json.loads(spec(node("builtins.dict", '["id", "text"]', LEAF, LEAF)))
    config = {"data_format": encodings, "data_spec": json.dumps(sample)}
    return {"index.json": json.dumps({"chunks": [], "config": config}, indent=2)}


RULE = Rule(
    name="container-mismatch",
    severity="error",
    summary="A spec disagrees with the file around it.",
    message_pattern=r".+",
    meaning="Most files state some facts twice: in a spec, and in a list beside it. Loaders do "
    "not compare the two, so the file opens, and then a call fails or values land under the "
    "wrong keys.",
    triggers=[
        "The leaves are not one for each input or output of the graph, the compiled model or the "
        "MLIR function, or for each item of LitData's `data_format`.",
        "A spec is not in the torch dialect.",
        "An `in_spec` is not `(args, kwargs)`, or does not match `forward_arg_names`.",
        "The field names that a `.pt2` lists for a namedtuple do not match its children or class.",
        "LitData workers wrote different specs, or `export.json` differs from its `.pt2`.",
    ],
    common_situations=[
        "Samples hold lists of different lengths, and each LitData worker froze its first one.",
        "A tool rewrote the graph and left the signature as it was.",
    ],
    solutions=[
        "Export the model or write the data set again.",
        "Store a list whose length varies as one array, which is one leaf.",
    ],
    prevention=["Run `treespec check` on the output folder before it is merged or uploaded."],
    related=["child-count-mismatch"],
    bad=_index_file("int"),
    good=_index_file("int", "str"),
)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    # A spec that is at odds with itself would only have the same fault told twice.
    if spec.name is None or not spec.is_whole or any(problems(spec, "count")):
        return
    if spec.source.role and spec.dialect != "torch":
        message = f"{spec.name} is in the native dialect, and this file's loader reads only torch's"
        yield Finding(RULE, Site(None), message, "`treespec convert --to torch` writes that")
        return
    # A child too many or too few shows in several of these, and the first says it best.
    for findings in (_call(spec), _namedtuples(spec), _leaf_count(spec), _twin(spec, project)):
        if found := list(findings):
            yield from found
            return
    yield from _workers(spec, project)


def _leaf_count(spec: LocatedSpec) -> Iterator[Finding]:
    slots, leaves = spec.source.slots, spec.tree.num_leaves
    if slots is None or not slots.is_binding or len(slots.items) == leaves:
        return
    if len(slots.items) > leaves or not slots.may_omit:
        yield Finding(
            RULE,
            slots.span,
            f"{spec.name} has {count(leaves, 'leaf', 'leaves')}, but {slots.holder} has "
            f"{count(len(slots.items), slots.noun)}",
            slots.consequence,
            related=[related_at(spec, Site(0), f"{spec.name} starts here")],
        )


def _call(spec: LocatedSpec) -> Iterator[Finding]:
    source, call = spec.source, call_of(spec)
    if call is None:
        if source.is_call and spec.is_sound:
            message = f"{spec.name} has to be (args, kwargs): a tuple of a tuple and a dict"
            yield Finding(RULE, Site(0, ("type",)), message, "the program fails when it is called")
        return
    positional, keywords = spec.nodes[call.args].arity, spec.nodes[call.kwargs].context
    if source.arg_names and call.positional_names is None:
        yield Finding(
            RULE,
            source.arg_names.span,
            f"forward_arg_names has {count(len(source.arg_names.names), 'name')}, but {spec.name} "
            f"has {positional} positional and {count(len(keywords), 'keyword argument')}",
            "ExportedProgram.module() fails with a TypeError",
        )
    elif listed := source.arg_names or source.kwarg_names:
        names = listed.names[positional:] if source.arg_names else listed.names
        if set(names) != set(keywords):
            yield Finding(
                RULE,
                listed.span,
                f"the keyword arguments are {quote(list(names), 200)} here, but "
                f"{quote(list(keywords), 200)} in {spec.name}",
            )


def _namedtuples(spec: LocatedSpec) -> Iterator[Finding]:
    for each, reference in references(spec, "namedtuple"):
        fields = spec.source.namedtuple_fields.get(reference.name)
        if fields and isinstance(each.kind, UnresolvedTuple) and len(fields.names) != each.arity:
            yield Finding(
                RULE,
                fields.span,
                f"{count(len(fields.names), 'field name')} listed for {quote(reference.name)}, "
                f"which has {count(each.arity, 'child', 'children')} in {spec.name}",
                related=[related_at(spec, next(spec.sites(each, ())), "the namedtuple")],
            )


def _twin(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    if (twin := spec.source.twin) is not None:
        for other in project.specs_in(Path(spec.document.path).parent / twin.file_name):
            if other.name == twin.spec_name and other.is_whole:
                yield from _difference(spec, other, twin.file_name, "export the model again")


def _workers(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    """Compare with what most workers wrote. In a tie, the lowest rank counts as right."""
    path = Path(spec.document.path)
    if not spec.source.is_one_of_workers or not (own := WORKER_INDEX.fullmatch(path.name)):
        return
    matches = filter(None, map(WORKER_INDEX.fullmatch, project.names_in(path.parent)))
    ranked = sorted((int(m["rank"]), m[0]) for m in matches if m["prefix"] == own["prefix"])
    camps: dict[str, list[LocatedSpec]] = {}
    for _, name in ranked:
        for other in [spec] if name == path.name else project.specs_in(path.parent / name):
            if other.is_whole:
                camps.setdefault(other.source.embedding.text, []).append(other)
    usual = max(camps.values(), key=len, default=[spec])
    if spec not in usual:
        name = Path(usual[0].document.path).name
        others = f" and {count(len(usual) - 1, 'other worker')}" if len(usual) > 1 else ""
        yield from _difference(
            spec,
            usual[0],
            name + others,
            "each worker takes the structure of its first sample for all; the length of a list "
            "is structure, so store one that varies as an array",
        )


def _difference(spec: LocatedSpec, other: LocatedSpec, where: str, hint: str) -> Iterator[Finding]:
    for difference, other_index, index in located_differences(other.tree, spec.tree):
        own = Path(spec.document.path).name
        yield Finding(
            RULE,
            Site(index, ("type",)),
            f"{spec.name} of {own} differs from that of {where} at {label(spec, index)}: "
            f"{difference.message}",
            hint,
            related=[related_at(other, Site(other_index), "the other spec")],
        )
        return
