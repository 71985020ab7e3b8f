"""The rules whose checks are the other modules of this folder."""

import json

from treespec_lsp.rules.framework.example_specs import LEAF, node, spec, spec_file, torch_module
from treespec_lsp.rules.framework.records import Rule

_REGISTER = 'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'
_EXPORT = "program = torch.export.export(model, (Batch(torch.ones(2)),))"
_SAVE = 'torch.export.save(program, "model.pt2")'
_EXPORT_SCRIPT = {"export.py": f"import torch\n\nfrom shop import Batch\n\n{_EXPORT}\n{_SAVE}\n"}
_LOAD = 'model = torch.export.load("model.json").module()\n'
_OPTIONAL_FIELD = "Tensor\n    mask: torch.Tensor | None = None\n"
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def _model(arguments: str, keywords: dict[str, str], result: str = LEAF) -> str:
    """The JSON of a program, which stands in for an archive in an example."""
    named = node("builtins.dict", json.dumps(list(keywords)), *keywords.values())
    call = node("builtins.tuple", "null", node("builtins.tuple", "null", arguments), named)
    specs = {"in_spec": spec(call), "out_spec": spec(result)}
    signature = {key: json.dumps(json.loads(text)) for key, text in specs.items()}
    return json.dumps({"graph_module": {"module_call_graph": [{"signature": signature}]}})


UNEXPORTABLE = Rule(
    name="unexportable-type",
    severity="warning",
    summary="`torch.export.export` gets or returns an object that torch cannot flatten.",
    message_pattern=r"(nothing registers|the registration of) .+",
    meaning="Export flattens the arguments and the result into tensors and constants. It refuses "
    "an instance of a class that is not registered with torch, and an argument whose registration "
    "cannot name its children.",
    triggers=[
        "An argument, or what `forward` returns, holds an instance of an unregistered class.",
        "The class is registered only with JAX or optree.",
        "An argument's `register_pytree_node` has no `flatten_with_keys_fn`.",
    ],
    common_situations=["A batch became a dataclass after the export script was written."],
    solutions=[
        "Register the class; the diagnostic gives the line.",
        "Pass a tuple or a dict, which needs no registration.",
    ],
    prevention=["Register each class beside its definition."],
    related=["unsavable-type", "unregistered-type"],
    bad={"shop.py": torch_module(_EXPORT)},
    good={"shop.py": torch_module(_REGISTER, _EXPORT)},
)

UNSAVABLE = Rule(
    name="unsavable-type",
    severity="warning",
    summary="`torch.export.save` gets a program with a type that has no serialized name.",
    message_pattern=r".+ has no serialized name",
    meaning="A saved program holds each custom type by its `serialized_type_name`. Export works "
    "without one, so the failure comes only when the program is saved.",
    triggers=[
        "A class is registered without `serialized_type_name`.",
        "A namedtuple was not given a name with `_register_namedtuple`.",
    ],
    common_situations=["`forward` returns a `NamedTuple`, which exports with no registration."],
    solutions=["Give the type a name; the diagnostic gives the line."],
    prevention=["Pass `serialized_type_name` in every registration."],
    related=["unexportable-type", "load-before-import"],
    bad={**_EXPORT_SCRIPT, "shop.py": torch_module("torch.export.register_dataclass(Batch)")},
    good={**_EXPORT_SCRIPT, "shop.py": torch_module(_REGISTER)},
)

_WITH_BATCH = {
    "model.json": _model(node("shop.Batch", '[["tokens"], []]', LEAF), {}),
    "shop.py": torch_module(_REGISTER),
}

LOAD_BEFORE_IMPORT = Rule(
    name="load-before-import",
    severity="warning",
    summary="A model is loaded before the import that registers one of its types or operators.",
    message_pattern=r".+ needs .+, which (is|are) not .+ yet",
    meaning="`torch.export.load` fails with a generic error unless every custom type of the model "
    "is registered by then. This rule sees only the file itself: if another program imports the "
    "file and makes the import, name that program in the `entry` setting.",
    triggers=[
        "The import is missing, comes after the load, or stands under `TYPE_CHECKING`.",
        "A function that registers the type is not called.",
    ],
    common_situations=[
        "The serving code never names the model's output class, so nothing imports it.",
        "A linter removed the import as unused.",
    ],
    solutions=["Add the import before the load; the diagnostic names it."],
    prevention=["Mark the import with `# noqa: F401`."],
    related=["unregistered-type", "conditional-registration"],
    bad={"serve.py": f"import torch\n\n{_LOAD}", **_WITH_BATCH},
    good={"serve.py": f"import shop\nimport torch\n\n{_LOAD}", **_WITH_BATCH},
)

_WITH_MASK = {"model.json": _model(LEAF, {"mask": LEAF})}

CALL_MISMATCH = Rule(
    name="call-mismatch",
    severity="warning",
    summary="A call of a loaded model does not fit its signature.",
    message_pattern=r".+",
    meaning="An exported model takes exactly the arguments of its example call: the same "
    "positions, keywords, containers and keys, the same constants, and tensors of the recorded "
    "dtypes and sizes. Defaults no longer apply. torch raises for most differences, and computes "
    "a wrong result for some.",
    triggers=[
        "A keyword is missing or unknown, or an argument is passed the other way than at export.",
        "A container has another type, length or key.",
        "A number, string or `None` that was fixed at export has another value.",
        "A tensor such as `torch.ones(60, 3)` has a dtype or a size outside the signature.",
    ],
    common_situations=["The call was written for the eager model, which accepts more."],
    solutions=[
        "Call the model as `treespec signature` prints it.",
        "Export again with an example like this call, or with `dynamic_shapes`.",
    ],
    prevention=["Check the serving code and the model in the same CI job."],
    related=["load-before-import"],
    bad={"serve.py": f"import torch\n\n{_LOAD}model(tokens, masks=mask)\n", **_WITH_MASK},
    good={"serve.py": f"import torch\n\n{_LOAD}model(tokens, mask=mask)\n", **_WITH_MASK},
)

_STORED = spec_file("shop.Batch", '[["tokens"], []]', 1)

BREAKS_STORED_FILE = Rule(
    name="breaks-stored-file",
    severity="warning",
    summary="A class or its registration no longer fits a model or spec in the project.",
    message_pattern=r"this breaks .+: .+",
    meaning="A stored file holds a type's serialized name and its field names, and stops loading "
    "when either changes. This rule reports that in the Python file, in the editor and when the "
    "file is named on the command line. A walk reports it in the stored file instead.",
    triggers=[
        "The serialized name was changed, or the registration was removed.",
        "A field was renamed or removed, or one without a default was added.",
        "The fields were reordered, or the class of an input gained an optional field.",
        "A class that the sample inputs hold was renamed or moved.",
    ],
    common_situations=["A refactoring renames a field, and last month's model is still served."],
    solutions=["Restore the name.", "Export the listed files again."],
    prevention=["Treat serialized names and their fields as a file format."],
    related=["unregistered-type", "invalid-context"],
    bad={"shop.py": torch_module(_REGISTER.replace("shop.", "store.")), **_STORED},
    good={"shop.py": torch_module(_REGISTER), **_STORED},
)

CHANGED_CLASS = Rule(
    name="changed-class",
    severity="error",
    summary="The class of an input has changed, so the model loads but takes no instance of it.",
    message_pattern=r"(.+ has gained|the fields of) .+",
    meaning="A model stores the fields of each dataclass among its inputs, in order, and with "
    "those that were `None`. A call has to give exactly these. An AOTInductor package compares "
    "nothing, and silently takes reordered fields for one another.",
    triggers=[
        "A dataclass or a namedtuple gained a field with a default.",
        "The fields of a dataclass were reordered.",
    ],
    common_situations=["`mask: Tensor | None = None` was added, which no eager caller noticed."],
    solutions=["Export the model again.", "Undo the change, and give the new model a new class."],
    prevention=["Treat the fields of an input's class as a file format."],
    related=["breaks-stored-file", "invalid-context"],
    bad={**_WITH_BATCH, "shop.py": torch_module(_REGISTER).replace("Tensor\n", _OPTIONAL_FIELD, 1)},
    good=_WITH_BATCH,
)

CLASS_IN_MAIN = Rule(
    name="class-in-main",
    severity="warning",
    summary="A saved model's sample inputs hold a class of the exporting script.",
    message_pattern=r"the sample inputs hold .+",
    meaning="`torch.export.save` pickles the example call. A class of the running script is "
    "pickled as a part of `__main__`, which is another program wherever the model is loaded. The "
    "load then fails, even after an import of the exporting script.",
    triggers=["A script defines the class of an input, exports with it, and saves to a file."],
    common_situations=["A first export is written as one file."],
    solutions=[
        "Move the class and its registration to a module that both scripts import.",
        "Set `example_inputs = None` on the program before saving it.",
    ],
    prevention=["Keep the classes of inputs and outputs out of scripts."],
    related=["broken-model", "unimportable-name"],
    bad={"shop.py": torch_module(_REGISTER, _EXPORT, _SAVE)},
    good={**_EXPORT_SCRIPT, "shop.py": torch_module(_REGISTER)},
)

BROKEN_MODEL = Rule(
    name="broken-model",
    severity="warning",
    summary="The code loads a file in which the check finds an error.",
    message_pattern=r".+ is broken: .+",
    meaning="The file gets the same check as when it is named, and its first error is repeated at "
    "the load. Check the file itself to see every error in its place.",
    triggers=[
        "The file is a Git LFS pointer, is truncated, or does not load on the target.",
        "A class that it needs is no longer registered, has changed or has moved.",
    ],
    common_situations=["A clone was made without Git LFS."],
    solutions=["Follow the help, which is that of the file's own error."],
    prevention=["Check the serving code and the model in the same CI job."],
    related=["unreadable-file", "unregistered-type", "class-in-main"],
    bad={"serve.py": f"import torch\n\n{_LOAD}", "model.json": _LFS_POINTER},
    good={"serve.py": f"import torch\n\n{_LOAD}", **_WITH_MASK},
)

WRONG_LOADER = Rule(
    name="wrong-loader",
    severity="warning",
    summary="A model is given to the loader of another kind of file.",
    message_pattern=r".+ which .+ does not load",
    meaning="Exported programs and AOTInductor packages share the suffix `.pt2`, but each has its "
    "own loader, and `torch.load` reads neither. torch's errors for this do not name the cause.",
    triggers=[
        "`aoti_load_package` gets an exported program, or `torch.export.load` a compiled package.",
        "`torch.load` or `torch.jit.load` gets either, or a loader of torch gets a `.pte`.",
    ],
    common_situations=["The export script began to compile its model, under the same file name."],
    solutions=["Use the loader that the diagnostic names."],
    prevention=["Give compiled packages names of their own."],
    related=["broken-model", "model-misuse"],
    bad={
        "serve.py": 'import torch\n\nmodel = torch._inductor.aoti_load_package("model.json")\n',
        **_WITH_MASK,
    },
    good={"serve.py": f"import torch\n\n{_LOAD}", **_WITH_MASK},
)

MODEL_MISUSE = Rule(
    name="model-misuse",
    severity="warning",
    summary="A loaded model is used in a way that only an eager module allows.",
    message_pattern=r"an? (exported program|loaded module|AOTInductor model) .+",
    meaning="`torch.export.load` gives a program, whose `.module()` is what can be called. That "
    "module raises for `eval()` and `train()`, since the mode is fixed at export. An AOTInductor "
    "model can be called, and has none of a module's methods.",
    triggers=[
        "The program is called without `.module()`.",
        "`eval()` or `train()` is called on a loaded model.",
        "`to()`, `forward()` or `module()` is called on an AOTInductor model.",
    ],
    common_situations=["The serving code was written for a checkpoint, and kept its `eval()`."],
    solutions=["Call `.module()` once, after the load.", "Call `eval()` before the export."],
    prevention=["Run the serving code once against the exported model."],
    related=["wrong-loader", "call-mismatch"],
    bad={"serve.py": f"import torch\n\n{_LOAD}model.eval()\n"},
    good={"serve.py": f"import torch\n\n{_LOAD}"},
)

_WITH_LOGITS = {"model.json": _model(LEAF, {}, node("builtins.dict", '["logits"]', LEAF))}

OUTPUT_MISMATCH = Rule(
    name="output-mismatch",
    severity="warning",
    summary="The code asks a model's result for a key, a field or an index that it lacks.",
    message_pattern=r".+ has (no (key|field|index)|\d+ items?,) .+",
    meaning="A loaded model always returns the structure that it returned at export. A result that "
    "the code writes to, or tests as with `isinstance` or `in`, is not checked.",
    triggers=[
        "A key, a field or an index is not in the result.",
        "The result is unpacked into too many or too few names.",
    ],
    common_situations=["A wrapper for the export returns a tuple, and the code expects a dict."],
    solutions=["Use the result as `treespec signature` prints it."],
    prevention=["Check the serving code and the model in the same CI job."],
    related=["call-mismatch"],
    bad={"serve.py": f'import torch\n\n{_LOAD}print(model(x)["logit"])\n', **_WITH_LOGITS},
    good={"serve.py": f'import torch\n\n{_LOAD}print(model(x)["logits"])\n', **_WITH_LOGITS},
)

_NAMED_BY_COMMENT = "model = registry.fetch()  # treespec: model={}\n"

UNKNOWN_MODEL = Rule(
    name="unknown-model",
    severity="warning",
    summary="A `# treespec: model=` comment names no model, or is on nothing.",
    message_pattern=r"(no model or stored signature|this comment) is .+",
    meaning="The comment says which model a load or an assignment gives. If it cannot be used, the "
    "calls of that model are not checked.",
    triggers=[
        "It gives neither a file nor a name from the `models` setting.",
        "It is not in a statement that loads or assigns, nor directly above one.",
    ],
    common_situations=["The model is not in the repository, so a fresh clone lacks it."],
    solutions=["Correct the path.", "Name the model's stored signature, which can be committed."],
    prevention=["List the model in the `models` setting, and use that name."],
    related=["call-mismatch"],
    bad={"serve.py": _NAMED_BY_COMMENT.format("modle.json"), **_WITH_MASK},
    good={"serve.py": _NAMED_BY_COMMENT.format("model.json"), **_WITH_MASK},
)

RULES = (
    UNEXPORTABLE,
    UNSAVABLE,
    CLASS_IN_MAIN,
    UNKNOWN_MODEL,
    WRONG_LOADER,
    BROKEN_MODEL,
    LOAD_BEFORE_IMPORT,
    MODEL_MISUSE,
    CALL_MISMATCH,
    OUTPUT_MISMATCH,
    BREAKS_STORED_FILE,
    CHANGED_CLASS,
)
