from collections.abc import Iterator
from typing import Any

from treespec_core._internal import quote
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.graph import ATEN, ExportedGraph, arguments_by_name, operator_name
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading.examples import program_file
from treespec_lsp.rules.loading.refusals import place_of_string

RULE = Rule(
    name="training-mode",
    severity="warning",
    summary="A model was exported in training mode.",
    message_pattern=r"the model was exported in training mode: .+",
    meaning="The mode is fixed in the graph, and the loaded module has no working `eval()`. Its "
    "results are random, or depend on the rest of the batch. A program that also computes "
    "gradients is meant for training, and is not reported.",
    triggers=[
        "Dropout with a rate above zero is live, also inside attention or a recurrent layer.",
        "A normalization that has running statistics uses the batch's instead.",
    ],
    common_situations=["A new module is in training mode, and nothing called `eval()`."],
    solutions=["Call `model.eval()` before `torch.export.export`."],
    prevention=["Compare two calls of the loaded model on one input."],
    related=["empty-weights"],
    bad=program_file("aten.dropout.default", p={"as_float": 0.5}, train={"as_bool": True}),
    good=program_file("aten.dropout.default", p={"as_float": 0.5}, train={"as_bool": False}),
)

_DROPPING = ("dropout", "attention", ".lstm.", ".gru.", ".rnn_")
_NORMALIZING = ("batch_norm", "instance_norm")
_MODE_FLAGS = ("train", "training", "use_input_stats")


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    graph = ExportedGraph(document.graph)
    if not document.graph or graph.signature["output_specs"].list_items["loss_output"].objects:
        return
    suspects = {
        target
        for target in graph.operators
        if target.startswith(ATEN) and any(word in target for word in (*_DROPPING, *_NORMALIZING))
    }
    for node in graph.calls_of(suspects):
        if effect := _effect(node["target"], arguments_by_name(node)):
            yield Finding(
                RULE,
                place_of_string(document, node["target"]),
                "the model was exported in training mode: "
                f"{quote(operator_name(node['target']), 160)} {effect}",
                "call `eval()` on the model, and export it again",
            )
            return


def _effect(target: str, arguments: dict[str, Any]) -> str | None:
    """An operator without a flag is live, unless its name says that it is for inference."""
    if any(pick(arguments, bool, flag, "as_bool") is False for flag in _MODE_FLAGS):
        return None
    if any(word in target for word in _NORMALIZING):
        # Without running statistics, a layer uses the batch's in either mode.
        has_statistics = pick(arguments, dict, "running_mean", "as_tensor") is not None
        is_live = has_statistics and "_no_training" not in target and "_no_update" not in target
        return "uses the statistics of each batch" if is_live else None
    rates = (pick(arguments, float, name, "as_float") for name in ("p", "dropout_p", "dropout"))
    is_single_layer = pick(arguments, int, "num_layers", "as_int") == 1
    return "drops values at random" if any(rates) and not is_single_layer else None


CHECKS = [FileCheck(check_file, is_about_loading=True)]
