"""What loading one file takes, as a record, as JSON and as rows of text."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from treespec_lsp.formats.common.archives import MAIN_PROGRAM, Archive, CompiledModel, RuntimeParts
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.graph import ExportedGraph
from treespec_lsp.loading.machines import needed_devices, platform_of
from treespec_lsp.loading.refusals import is_for_executorch, loading_releases
from treespec_lsp.loading.release import ReleaseNumber, release_name
from treespec_lsp.loading.table import known_releases, releases_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.programs import locate_specs, located_programs

_LIBRARIES = {"GLIBC": "libc", "GLIBCXX": "libstdc++", "CXXABI": "libstdc++"}


class PythonNeeds(NamedTuple):
    """What a process has to do first, for the file's types and operators.

    Attributes:
        calls: To make after the imports, as code.
        unplaced: The types and operators that no import or call is known to provide.
    """

    imports: Sequence[str] = ()
    calls: Sequence[str] = ()
    unplaced: Sequence[str] = ()


class FileNeeds(NamedTuple):
    """What a kind of file does not tell is `None` or empty.

    Attributes:
        loaders: The functions that load its programs.
        written_by: The version of torch, such as `2.13.0+cpu`.
        releases: Those in the table that load it.
        pickled_modules: What torch imports by itself as it unpickles, apart from its own modules.
    """

    path: str
    python: PythonNeeds
    runtime_parts: RuntimeParts | None = None
    loaders: Sequence[str] = ()
    written_by: str | None = None
    releases: Sequence[ReleaseNumber] | None = None
    devices: Sequence[str] = ()
    pickled_modules: Sequence[str] = ()
    compiled: Sequence[CompiledModel] = ()


def file_needs(documents: Sequence[Document], project: Project) -> FileNeeds:
    """`documents` are those of one file; the ones that hold its specs are enough."""
    first = documents[0]
    needs = FileNeeds(first.path, _python_needs(documents, project), first.runtime_parts)
    if any(program.described_file for program in first.contents.programs):
        return needs._replace(loaders=["transformers.exporters.ExportedModel.from_pretrained"])
    archive = first.archive
    if archive is None:
        return needs
    pickles = [
        pickle
        for parts in archive.exported
        for pickle in (parts.samples, *parts.weight_pickles.values())
    ]
    graph = ExportedGraph(archive.exported[0].graph) if archive.exported else None
    return needs._replace(
        loaders=list(_loaders(archive)),
        written_by=graph.writer_version if graph else None,
        releases=None if is_for_executorch(archive) else loading_releases(archive),
        devices=sorted(needed_devices(archive)) or ["cpu"],
        pickled_modules=sorted({name.module for pickle in pickles for name in pickle.names}),
        compiled=archive.compiled,
    )


def _python_needs(documents: Sequence[Document], project: Project) -> PythonNeeds:
    specs = [spec for document in documents for spec in locate_specs(document) if spec.is_loaded]
    if not any(program.needs_python for program in located_programs(specs)):
        return PythonNeeds()
    from treespec_lsp.analysis.needed_types import loading_needs
    from treespec_lsp.rules.framework.loading import is_registered_by_its_loader

    needs = loading_needs(specs, lambda path: project)
    if specs[0].program.described_file and all(
        is_registered_by_its_loader(specs[0], project, each.info) for each in needs.types
    ):
        return PythonNeeds()
    return PythonNeeds(needs.imports, needs.calls, [info.name for info in needs.unplaced])


def _loaders(archive: Archive) -> Iterator[str]:
    names = [parts.name for parts in archive.exported]
    if MAIN_PROGRAM in names:
        yield "executorch.exir.load" if is_for_executorch(archive) else "torch.export.load"
    if set(names) - {MAIN_PROGRAM}:
        yield "torch.export.pt2_archive._package.load_pt2"
    names = [model.name for model in archive.compiled]
    if MAIN_PROGRAM in names:
        yield "torch._inductor.aoti_load_package"
    if set(names) - {MAIN_PROGRAM}:
        yield "torch._inductor.package.load_package"


def needs_json(needs: FileNeeds) -> dict[str, Any]:
    """Every key is there for every kind of file."""
    parts = needs.runtime_parts or RuntimeParts([], [])
    return {
        "path": needs.path,
        "loaders": list(needs.loaders),
        "written_by": needs.written_by,
        "releases": None if needs.releases is None else list(map(release_name, needs.releases)),
        "devices": list(needs.devices),
        "imports": list(needs.python.imports),
        "calls": list(needs.python.calls),
        "unplaced": list(needs.python.unplaced),
        "pickled_modules": list(needs.pickled_modules),
        "compiled": list(map(_compiled_json, needs.compiled)),
        "backends": list(parts.backends),
        "kernels": list(parts.kernels),
    }


def _compiled_json(model: CompiledModel) -> dict[str, Any]:
    platform = platform_of(model)
    return {
        "name": model.name,
        "device": model.device,
        "platform": platform.system,
        "machine": platform.machine,
        "instruction_set": model.instruction_set,
        "march_native": model.is_native,
        "gpu_architecture": model.gpu_architecture,
        "library_versions": dict(model.library_versions),
    }


def needs_rows(needs: FileNeeds) -> list[tuple[str, str]]:
    """A label and a text for each need. The texts come from the file, and are not yet inert."""
    python = needs.python
    rows = [
        ("loader", ", ".join(needs.loaders)),
        ("torch", _releases(needs)),
        ("devices", ", ".join(needs.devices)),
        *(row for model in needs.compiled for row in _compiled_rows(model)),
    ]
    if parts := needs.runtime_parts:
        rows.append(("backends", ", ".join(parts.backends) or "none"))
        rows.append(("kernels", ", ".join(parts.kernels) or "none"))
    rows += [
        ("imports", ", ".join(python.imports) or ("" if python.unplaced else "none")),
        ("calls", "; ".join(python.calls)),
        ("no import found", ", ".join(python.unplaced)),
        ("pickles import", ", ".join(needs.pickled_modules)),
    ]
    # The models of one package are nearly always compiled alike.
    return [(label, text) for label, text in dict.fromkeys(rows) if text]


def _releases(needs: FileNeeds) -> str:
    if needs.releases is None:
        return ""
    loaders = releases_text(needs.releases) or f"none of {releases_text(known_releases())}"
    written = f"written by {needs.written_by}; " if needs.written_by else ""
    return f"{written}loads on {loaders}"


def _compiled_rows(model: CompiledModel) -> Iterator[tuple[str, str]]:
    yield "platform", str(platform_of(model))
    instructions = [model.instruction_set] if model.instruction_set else []
    if model.is_native:
        instructions.append("all that the compiling machine has (-march=native)")
    yield "instruction set", ", and ".join(instructions)
    yield "GPU architecture", model.gpu_architecture or ""
    for library in ("libc", "libstdc++"):
        versions = sorted(model.library_versions.items(), reverse=True)
        needed = [f"{name}_{number}" for name, number in versions if _LIBRARIES[name] == library]
        yield library, ", ".join(needed)
