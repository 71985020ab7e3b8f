from collections.abc import Iterator

from treespec_lsp.contract.leaves import device_type
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.machines import needed_devices, this_platform
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading.wrong_device import bound_to, way_to
from treespec_lsp.rules.loading.wrong_platform import other_platform
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="other-machine",
    severity="warning",
    summary="A model will not load with the installed torch, for its device or its platform.",
    message_pattern=r"(its|it is compiled) .+",
    meaning="CI often has a CPU build, and production a GPU. So while no setting says where the "
    "model is going, this is only a warning.",
    triggers=[
        "The model needs `cuda` or `xpu`, the installed torch is built without, and neither "
        "`device` nor `torch` is set.",
        "A package is compiled for another platform, and neither `platform` nor `torch` is set.",
    ],
    common_situations=["A model for GPUs is checked on a laptop or in CI."],
    solutions=[
        "If it is meant for another machine, set `device` or `platform` to that machine's.",
        "If it is meant for this one, export or compile it here.",
    ],
    prevention=["Set `torch`, `device` and `platform` to what production has."],
    related=["wrong-device", "wrong-platform"],
    bad={},
    good={},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    archive = document.archive
    if not (archive and document.is_archive and (installed := project.target.installation)):
        return
    if archive.compiled and project.config.platform is None:
        here = this_platform()
        if built := other_platform(archive, here):
            message = f"it is compiled for {built!s:.60}, and this machine is {here}"
            hint = "if it is meant for another machine, set 'platform'; or else compile it here"
            yield Finding(RULE, Span(0, 0), message, hint)
    if project.config.device is None:
        for device, part in needed_devices(archive).items():
            kind = device_type(device)
            if kind in ("cuda", "xpu") and kind not in installed.gpu_types:
                message = (
                    f"{bound_to(device, part)}, and the installed torch is built without {kind}"
                )
                hint = f"if it is meant for {kind}, set 'device'; or else {way_to('cpu', part)}"
                yield Finding(RULE, Span(0, 0), message, hint)
                return


CHECKS = [FileCheck(check_file, is_about_loading=True)]
