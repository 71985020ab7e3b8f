"""The checks of a load: `unknown-model`, `wrong-loader`, `broken-model`, and then its imports."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from zipfile import BadZipFile

from treespec_core._internal import quote
from treespec_lsp.diagnostics import Diagnostic, Related
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.kinds import model_kind
from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.expected_failures import is_expected, unguarded
from treespec_lsp.model_calls.models import LoadedModel
from treespec_lsp.model_calls.script import Load, Script
from treespec_lsp.project_cache.stored_files import StoredDocument
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.model_calls import load_before_import
from treespec_lsp.rules.model_calls.records import BROKEN_MODEL, UNKNOWN_MODEL, WRONG_LOADER
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.text.ranges import Position

ErrorsIn = Callable[[StoredDocument], list[Diagnostic]]
"""Gives the errors that the ordinary check finds in a document."""

_CHECKPOINT_LOADERS = ("torch.load", "torch.jit.load")
_KINDS = {
    "torch-export": ("an exported program", "`torch.export.load(...).module()`"),
    "aotinductor": ("an AOTInductor package", "`torch._inductor.aoti_load_package`"),
    "executorch": ("an ExecuTorch program", "`executorch.runtime.Runtime`"),
}
_RAISED_BY_A_BROKEN_FILE = (
    RuntimeError,
    ModuleNotFoundError,
    AttributeError,
    AssertionError,
    KeyError,
    TypeError,
    ValueError,
    BadZipFile,
)
# The first is this script's own `load-before-import`, and the second is no fault of the file.
_NOT_THE_FILES_FAULT = ("missing-import", "limit-exceeded")


def check_comments(script: Script) -> Iterator[Finding]:
    if not script.comments:
        return
    models = [*(load.loaded for load in script.loads), *script.declared]
    used = {model.comment for model in models}
    for comment in script.comments:
        if not script.holds(comment.place):
            continue
        span = script.span(comment.place)
        if comment not in used:
            message = "this comment is on no load and no assignment"
            hint = "put it on the statement that gives the model, or on the line above that"
            yield Finding(UNKNOWN_MODEL, span, message, hint)
        elif script.models.named(comment.name) is None:
            message = f"no model or stored signature is found for {quote(comment.name, 160)}"
            hint = (
                "give a path from this file's folder or the project's, or a name from the `models` "
                "setting; where the model is absent, its stored signature will do"
            )
            yield Finding(UNKNOWN_MODEL, span, message, hint)


def check_checkpoint_loaders(script: Script) -> Iterator[Finding]:
    for call in unguarded(script, script.calls_of(*_CHECKPOINT_LOADERS), [RuntimeError]):
        path = flow.argument_of(call, 0, "f")
        # A checkpoint may be huge, so only a file that is named as a model is opened.
        if path and model_kind(script.models.path_text(path) or ""):
            model = script.models.at(path)
            if model and model.origins and not _is_an_alternative(script, call, model):
                yield _wrong_loader(script, call, model)


def check_loads(script: Script, errors_in: ErrorsIn) -> Iterator[Finding]:
    """A load gets the first of its faults, since each hides the next."""
    for load in script.loads:
        call, loaded, model = load
        if model is None or not script.holds(call):
            continue
        if not model.suits(loaded):
            is_excused = is_expected(script, call, [RuntimeError])
            if not (is_excused or _is_an_alternative(script, call, model)):
                yield _wrong_loader(script, call, model)
        elif finding := _class_in_main(script, load, model) or _broken(
            script, load, model, errors_in
        ):
            if not is_expected(script, call, _RAISED_BY_A_BROKEN_FILE):
                yield finding
        else:
            yield from load_before_import.check_load(script, load, model)


def _is_an_alternative(script: Script, call: ast.Call, model: LoadedModel) -> bool:
    """Whether the code may choose among loaders, as by a flag or by the file's suffix."""
    for _, loaded, other in script.loads:
        if other and other.path == model.path and other.suits(loaded):
            return True
    path = flow.argument_of(call, 0, "f") or flow.argument_of(call, None, "path")
    return not isinstance(path, ast.Constant) and flow.is_one_of_several_ways(script.scopes, call)


def _wrong_loader(script: Script, call: ast.Call, model: LoadedModel) -> Finding:
    kind, loader = _KINDS[max(model.origins)]
    name = script.values.dotted(call.func).removeprefix("torch._inductor.")
    message = f"{model.path.name} is {kind}, which {name} does not load"
    return Finding(WRONG_LOADER, script.span(call.func), model.noted(message), f"use {loader}")


def _class_in_main(script: Script, load: Load, model: LoadedModel) -> Finding | None:
    """torch looks for a class of the exporting script in the loading one."""
    scopes = script.scopes
    if load.loaded.form == "compiled" or not _is_main(script) or scopes.bound_in(scopes.tree, "*"):
        return None
    for spec in model.specs:
        for module, qualname in spec.program.pickled_names:
            if module == "__main__" and not scopes.bound_in(
                scopes.tree, qualname.partition(".")[0]
            ):
                message = (
                    f"{model.path.name} is broken: its sample inputs hold {quote(qualname, 160)}, "
                    "a class of the script that exported it"
                )
                hint = (
                    "move the class to a module of its own and export again, or set "
                    "`example_inputs = None` on the program before it is saved"
                )
                return Finding(BROKEN_MODEL, script.path_span(load), model.noted(message), hint)
    return None


def _is_main(script: Script) -> bool:
    return script.project.config.entry is None or script.types.entry_file() == script.path


def _broken(script: Script, load: Load, model: LoadedModel, errors_in: ErrorsIn) -> Finding | None:
    documents = model.documents
    if _is_main(script):
        documents = list(map(_without_classes_of_main, documents))
    # A compiled package loads without the source that its specs are read from.
    harmless = (*_NOT_THE_FILES_FAULT, "no-treespec") if model.origins else _NOT_THE_FILES_FAULT
    errors = [
        error for each in documents for error in errors_in(each) if error.rule not in harmless
    ]
    if not errors:
        return None
    first, start = errors[0], Position(1, 1)
    message = f"{model.path.name} is broken: {first.message}"
    if others := len({error.message for error in errors}) - 1:
        message += f" (and {others} more)"
    related = [Related(first.rule, str(model.path), start, start)]
    span = script.path_span(load)
    return Finding(BROKEN_MODEL, span, model.noted(message), first.help, related=related)


def _without_classes_of_main(stored: StoredDocument) -> StoredDocument:
    """The check of a file alone cannot know which script loads it."""
    contents = stored.document.contents
    programs = [
        program._replace(pickled_names=[n for n in program.pickled_names if n.module != "__main__"])
        for program in contents.programs
    ]
    if all(
        len(a.pickled_names) == len(b.pickled_names)
        for a, b in zip(programs, contents.programs, strict=True)
    ):
        return stored
    document: Document = replace(stored.document, contents=contents._replace(programs=programs))
    return StoredDocument(document, locate_specs(document))
