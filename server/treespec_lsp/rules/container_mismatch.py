import json
from collections.abc import Iterator

from treespec_core._internal import UnresolvedTuple, count, quote
from treespec_lsp.formats.common.records import ListKind
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, node, spec
from treespec_lsp.rules.framework.records import (
    Finding,
    Rule,
    SpecTextCheck,
    problems,
    references,
    related_at,
)
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site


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
        "LitData workers wrote different specs, encodings (`data_format`) or settings.",
        "`export.json` differs from its `.pt2`.",
    ],
    common_situations=[
        "Samples hold lists of different lengths, and each LitData worker froze its first one.",
        "A field is an `int` in one worker's first sample, and a `float` in another's.",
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

_FAILS_LATE = "export the model again: this one loads, and then fails when it is called"
# What holds each kind of list, what it calls an input and an output, and what a wrong count does.
_LISTS: dict[ListKind, tuple[str, str, str, str]] = {
    "signature": ("its list of leaves", "item", "item", "write the signature again"),
    "graph": ("the graph", "user input", "user output", _FAILS_LATE),
    "submodule": ("the submodule", "input", "output", _FAILS_LATE),
    "compiled-model": (
        "the compiled model",
        "input",
        "output",
        "compile it again: calling it fails",
    ),
    "function": (
        "the function",
        "argument",
        "result",
        "export it again: the runtime cannot match the values with the function",
    ),
    "data-format": (
        "data_format",
        "item",
        "item",
        "write the data set again: reading fails, or silently puts values under the wrong keys",
    ),
    "output-signature": (
        "output_signature",
        "item",
        "item",
        "export it again: the function's results cannot be put back together",
    ),
}


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    # A spec that is at odds with itself would only have the same fault told twice.
    if spec.name is None or not spec.has_valid_shape or any(problems(spec, "count")):
        return
    if spec.role and spec.dialect != "torch" and spec.is_loaded:
        message = f"{spec.name} is in the native dialect, and this file's loader reads only torch's"
        yield Finding(
            RULE, Site(None), message, "convert it to the torch dialect, with `treespec convert`"
        )
        return
    # A child too many or too few shows in several of these, and the first says it best.
    for findings in (_call(spec), _namedtuples(spec), _leaf_count(spec)):
        if found := list(findings):
            yield from found
            return
    if spec.program.described_file is not None or spec.program.worker_config:
        from treespec_lsp.rules.framework.neighbours import differences_from_neighbours

        yield from differences_from_neighbours(RULE, spec, project)


def _leaf_count(spec: LocatedSpec) -> Iterator[Finding]:
    listed, leaves, role = spec.facts.listed, spec.tree.num_leaves, spec.role
    # A method of a .pte lists mutated buffers too, so another count proves no fault.
    if listed is None or listed.kind == "method" or len(listed.leaves) == leaves:
        return
    if listed.kind == "compiled-model" and role == "input" and len(listed.leaves) < leaves:
        return  # Inputs that are not tensors are compiled in.
    holder, input_noun, output_noun, consequence = _LISTS[listed.kind]
    yield Finding(
        RULE,
        listed.span,
        f"{spec.name} has {count(leaves, 'leaf', 'leaves')}, but {holder} has "
        f"{count(len(listed.leaves), input_noun if role == 'input' else output_noun)}",
        consequence,
        related=[related_at(spec, Site(0), f"{spec.name} starts here")],
    )


def _call(spec: LocatedSpec) -> Iterator[Finding]:
    facts, call = spec.facts, spec.contract.call
    if call is None or spec.nodes[call.args].kind.type is not tuple:
        if facts.is_call and spec.is_valid:
            message = f"{spec.name} has to be (args, kwargs): a tuple of a tuple and a dict"
            yield Finding(RULE, Site(0, ("type",)), message, _FAILS_LATE)
        return
    positional, keywords = spec.nodes[call.args].arity, spec.nodes[call.kwargs].context
    if facts.arg_names and call.positional_names is None:
        yield Finding(
            RULE,
            facts.arg_names.span,
            f"forward_arg_names has {count(len(facts.arg_names.names), 'name')}, but {spec.name} "
            f"has {positional} positional and {count(len(keywords), 'keyword argument')}",
            "export the model again: ExportedProgram.module() fails with a TypeError",
        )
    elif listed := facts.arg_names or facts.kwarg_names:
        names = listed.names[positional:] if facts.arg_names else listed.names
        if set(names) != set(keywords):
            yield Finding(
                RULE,
                listed.span,
                f"the keyword arguments are {quote(list(names), 200)} here, but "
                f"{quote(list(keywords), 200)} in {spec.name}",
            )


def _namedtuples(spec: LocatedSpec) -> Iterator[Finding]:
    for each, reference in references(spec, "namedtuple"):
        fields = spec.facts.namedtuple_fields.get(reference.name)
        if fields and isinstance(each.kind, UnresolvedTuple) and len(fields.names) != each.arity:
            yield Finding(
                RULE,
                fields.span,
                f"{count(len(fields.names), 'field name')} listed for {quote(reference.name)}, "
                f"which has {count(each.arity, 'child', 'children')} in {spec.name}",
                related=[related_at(spec, next(spec.sites(each, ())), "the namedtuple")],
            )


CHECKS = [SpecTextCheck(check)]
