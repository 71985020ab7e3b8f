from collections.abc import Iterator

from treespec_lsp.contract.leaves import device_type
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.machines import DevicePart, needed_devices
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="wrong-device",
    severity="error",
    summary="A model is bound to another device than the target's.",
    message_pattern=r"(its|it is compiled) .+",
    meaning="`torch.export.load` puts each tensor back on the device that it was saved from, and "
    "has no `map_location`. This is checked only if `device` is set. An exported program on the "
    "CPU loads everywhere; a compiled one runs only on the device that it was compiled for.",
    triggers=[
        "Weights, constants or sample inputs are on another device, or a node names one.",
        "An AOTInductor package was compiled for another device.",
    ],
    common_situations=["A model was exported straight after training on a GPU."],
    solutions=[
        "Move the model and its example inputs to the target's device, and export again.",
        "Where it loads, apply `torch.export.passes.move_to_device_pass`, and save it again.",
    ],
    prevention=["Set `device` to the one in production."],
    related=["other-machine", "wrong-platform"],
    bad={},
    good={},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    target = project.config.device
    if not (target and document.archive and document.is_archive):
        return
    for device, part in needed_devices(document.archive).items():
        is_portable = device_type(device) == "cpu" and part != "compiled code"
        if not (is_portable or _is_same(device, target)):
            message = f"{bound_to(device, part)}, and the target's device is {target}"
            yield Finding(RULE, Span(0, 0), message, way_to(target, part))
            return


def bound_to(device: str, part: DevicePart) -> str:
    if part == "compiled code":
        return f"it is compiled for {device:.40}"
    if part == "nodes":
        return f"its graph puts tensors on {device:.40}"
    return f"its {part} are on {device:.40}"


def way_to(device: str, part: DevicePart) -> str:
    verb = "compile" if part == "compiled code" else "export"
    return f"{verb} it again with the model and its example inputs on {device}"


def _is_same(device: str, target: str) -> bool:
    """A device without an index stands for any of its type."""
    if ":" in device and ":" in target:
        return device == target
    return device_type(device) == device_type(target)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
