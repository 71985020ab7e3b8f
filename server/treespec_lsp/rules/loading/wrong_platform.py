from collections.abc import Iterator

from treespec_lsp.formats.common.archives import Archive
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.machines import Platform, named_platform, platform_of
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="wrong-platform",
    severity="error",
    summary="A package was compiled for another system or machine than the target's.",
    message_pattern=r"it is compiled for .+",
    meaning="An AOTInductor package holds a native library. On another machine, `dlopen` says that "
    "there is no such file. This is checked only if `platform` is set. `treespec needs` also shows "
    "the instruction set, and the versions of libc and libstdc++, which are not checked.",
    triggers=["The library's header, or else the package's metadata, names another platform."],
    common_situations=["A package was built on a laptop with an Arm processor for an x86 server."],
    solutions=["Compile it again on the target's platform."],
    prevention=["Compile in the image that serves the model."],
    related=["other-machine", "wrong-device"],
    bad={},
    good={},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    target = project.config.platform
    if not (target and document.archive and document.is_archive):
        return
    if built := other_platform(document.archive, named_platform(target)):
        message = f"it is compiled for {built!s:.60}, and the target's platform is {target}"
        yield Finding(RULE, Span(0, 0), message, f"compile it again on {target}")


def other_platform(archive: Archive, platform: Platform) -> Platform | None:
    """The one that a model of the archive is compiled for, if that is not `platform`."""
    built = map(platform_of, archive.compiled)
    return next((each for each in built if each.differs_from(platform)), None)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
