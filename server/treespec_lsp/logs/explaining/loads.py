"""Explains the errors of loading a model, but for those about a type or a custom operator."""

import re

from treespec_lsp.analysis.needs import file_needs, needs_rows
from treespec_lsp.contract.program import Origin
from treespec_lsp.loading.table import known_releases, releases_text
from treespec_lsp.logs.explaining.diagnosis import Diagnosis, diagnosis_of_row
from treespec_lsp.logs.explaining.model_file import ModelFile
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.scanner import LogError
from treespec_lsp.logs.reading.tracebacks import tracebacks_from

_WARNING = "Ran into the following error when deserializing"
# torch 2.9 logs the message alone, and later releases the whole traceback.
_LOGGED_CAUSE = re.compile(r"\A: (\S[^\n]*)|\b(\w*(?:Error|Exception): \S[^\n]*)")
_LOADERS: dict[Origin, tuple[str, str]] = {
    "torch-export": ("an exported program", "torch.export.load(path).module()"),
    "aotinductor": ("an AOTInductor package", "torch._inductor.aoti_load_package(path)"),
    "executorch": ("an ExecuTorch program", "executorch.runtime.Runtime.get().load_program(path)"),
}
_UNREAD = "`torch.export.load` could not read the file."
_INCLUDE_WARNING = "If the log was cut, include the warning above the error."
_NO_CAUSE = Diagnosis(
    "`torch.export.load` found no exported program in the file, and the log names no cause.",
    ["torch logs the cause as a warning, except when the file is an AOTInductor package."],
    [
        "If it is a compiled package, load it with `torch._inductor.aoti_load_package(path)`.",
        _INCLUDE_WARNING,
    ],
)


def explain_load(error: LoggedError, model: ModelFile | None) -> Diagnosis:
    if error.wording.cause == "load-failed":
        diagnosis = _unnamed_failure(error)
    else:
        diagnosis = diagnosis_of_row(error)._replace(facts=_releases_that_fit(error))
    if model is None:
        if diagnosis is _NO_CAUSE and not tracebacks_from(error.stream, error.offset)[0]:
            raise LogError("torch logs the cause as a warning above that error, so include it")
        return diagnosis._replace(model_would_show="what that file takes to load")
    diagnosis = _with_loader(diagnosis, error, model)
    return diagnosis._replace(facts=[*diagnosis.facts, *_needs(model)])


def _releases_that_fit(error: LoggedError) -> list[str]:
    """Those that have the schema or the operator that the error names."""
    if "major" in error.details:
        schema = int(error.details["major"]), int(error.details["minor"])
        releases = known_releases().values()
        writers = [release.number for release in releases if release.schema_version == schema]
        return [f"That schema is written by torch {releases_text(writers)}."] if writers else []
    namespace, _, name = error.details.get("own_operator", "").partition(".")
    if namespace != "aten":
        return []
    known = known_releases()
    if having := [number for number, release in known.items() if release.has_operator(name)]:
        return [f"It is in torch {releases_text(having)}."]
    return [f"It is in none of torch {releases_text(known)}, so another release wrote the file."]


def _needs(model: ModelFile) -> list[str]:
    """The load may have failed on another machine, so this helps even if `check` finds nothing."""
    if not model.specs:
        return []
    path, project = model.documents[0].document.path, model.documents[0].project
    documents = [document for document, _ in model.documents if document.path == path]
    rows = needs_rows(file_needs(documents, project))
    return [f"Loading {model.name} takes:", *(f"  {label}: {text}" for label, text in rows)]


def _with_loader(diagnosis: Diagnosis, error: LoggedError, model: ModelFile) -> Diagnosis:
    """The log can only guess at the kind of file."""
    origins = {spec.program.facts.origin for spec in model.specs} & _LOADERS.keys()
    if len(origins) != 1:
        return diagnosis
    (origin,) = origins
    kind, loader = _LOADERS[origin]
    if diagnosis is _NO_CAUSE and origin == "torch-export":
        return Diagnosis(_UNREAD, steps=[_INCLUDE_WARNING])
    if diagnosis is _NO_CAUSE:
        summary = f"{model.name} is {kind}, which `torch.export.load` does not read."
        return Diagnosis(summary, steps=[f"Load it with `{loader}`."])
    if error.wording.cause == "other-loader":
        return diagnosis._replace(facts=[f"{model.name} is {kind}, and its loader is `{loader}`."])
    return diagnosis


def _unnamed_failure(error: LoggedError) -> Diagnosis:
    """torch raises the same words whatever went wrong, and no row has those that it logged."""
    text = error.stream.text
    start = text.rfind(_WARNING, 0, error.offset)
    if start < 0:
        start = text.find(_WARNING)  # A collector may put the two out of order.
    if start < 0:
        return _NO_CAUSE
    logged = text[start + len(_WARNING) :].partition(error.wording.template)[0]
    facts = []
    if cause := _LOGGED_CAUSE.search(logged):
        facts.append(f"It logged the cause: `{cause[1] or cause[2]:.280}`")
    return Diagnosis(_UNREAD, facts)
