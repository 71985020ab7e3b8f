"""The rules whose checks are the other modules of this folder."""

import json

from treespec_lsp.rules.framework.example_specs import LEAF, node, spec, spec_file, torch_module
from treespec_lsp.rules.framework.records import Rule

_REGISTER = 'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'
_EXPORT = "program = torch.export.export(model, (Batch(torch.ones(2)),))"
_SAVE = 'torch.export.save(program, "model.pt2")'
_LOAD = 'model = torch.export.load("model.json").module()\n'


def _model(arguments: str, keywords: dict[str, str]) -> str:
    """The JSON of a program, which stands in for an archive in an example."""
    named = node("builtins.dict", json.dumps(list(keywords)), *keywords.values())
    call = node("builtins.tuple", "null", node("builtins.tuple", "null", arguments), named)
    specs = {"in_spec": spec(call), "out_spec": spec(LEAF)}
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
    bad={"shop.py": torch_module("torch.export.register_dataclass(Batch)", _EXPORT, _SAVE)},
    good={"shop.py": torch_module(_REGISTER, _EXPORT, _SAVE)},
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
        "The fields of a namedtuple were reordered, so that their values are swapped.",
    ],
    common_situations=["A refactoring renames a field, and last month's model is still served."],
    solutions=["Restore the name.", "Export the listed files again."],
    prevention=["Treat serialized names and their fields as a file format."],
    related=["unregistered-type", "invalid-context"],
    bad={"shop.py": torch_module(_REGISTER.replace("shop.", "store.")), **_STORED},
    good={"shop.py": torch_module(_REGISTER), **_STORED},
)

RULES = (UNEXPORTABLE, UNSAVABLE, LOAD_BEFORE_IMPORT, CALL_MISMATCH, BREAKS_STORED_FILE)
