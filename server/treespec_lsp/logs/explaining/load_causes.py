"""What each cause of a failed load means in general.

The peer tests run each example that is a `main.py`. The others take a second installation.
"""

from treespec_lsp.logs.explaining.cause_record import BATCH, REGISTER, cause

_OPERATOR = """\
import torch

@torch.library.custom_op("shop::boost", mutates_args=())
def boost(x: torch.Tensor) -> torch.Tensor:
    return x * 2

boost.register_fake(torch.empty_like)
"""
_LOAD = 'import torch\n{}\ntorch.export.load("model.pt2")\n'
_SAVE = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x + 1

program = torch.export.export(Model(), (torch.ones(2),))
torch.export.save(program, "model.pt2")
"""
_CUT_SHORT = """\
with open("model.pt2", "rb") as model, open("copy.pt2", "wb") as copy:
    copy.write(model.read({}))
torch.export.load("copy.pt2")
"""
_REPACK = """\
import zipfile

with zipfile.ZipFile("model.pt2", "a") as archive:
    archive.writestr("{}notes.txt", "trained on Monday")
torch.export.load("model.pt2")
"""
_HEADS = """\
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = torch.nn.ModuleDict({"{}": torch.nn.Linear(2, 2)})

    def forward(self, x):
        return [head(x) for head in self.heads.values()]

torch.export.save(torch.export.export(Model(), (torch.ones(2),)), "model.pt2")
torch.export.load("model.pt2")
"""
_SAMPLE_OF_A_LOST_CLASS = """\
import shop

program.example_inputs = {}
torch.export.save(program, "model.pt2")
del shop.Batch  # As if it had been renamed since.
torch.export.load("model.pt2")
"""
_CHECK_THE_FILE = "Run `treespec check` on the file before it is deployed."

_RECORDS = (
    cause(
        "unknown-serialized-name",
        "A file holds only the name of a custom type. The loader looks it up among the types that "
        "its own process has registered, and imports nothing for that.",
        ["The registration is in the export script, which the serving code does not run."],
        "Register the type under this name before loading.",
        "Run `treespec check` on the file, with `--entry` set to the program that loads it.",
        ["unregistered-type", "conditional-registration"],
        _LOAD,
        ("", "import shop\n"),
        shop=BATCH + REGISTER,
    ),
    cause(
        "unknown-operator",
        "A program names each operator that it calls. A custom one exists only once the code that "
        "defines it has run in the loading process.",
        ["The serving code does not import the package with the custom kernels."],
        "Import the module, or load the library, that defines the operator before loading.",
        "Run `treespec check` on the file, with `--entry` set to the program that loads it.",
        [],
        _LOAD,
        ("", "import shop\n"),
        shop=_OPERATOR,
    ),
    cause(
        "missing-module",
        "Sample inputs, and weights of a tensor subclass, are stored as pickles. Loading imports "
        "each class in them from the module where it was at export.",
        ["The class was defined in the export script.", "A quantization package is not installed."],
        "Make the module importable in the loading process.",
        "`treespec needs FILE` lists the modules that a file's pickles name.",
        ["unimportable-name"],
        _SAVE + _SAMPLE_OF_A_LOST_CLASS,
        ("(shop.Batch(0),), dict()", "None"),
        shop=BATCH,
    ),
    cause(
        "other-release",
        "A `.pt2` loads only on those releases of torch that know its layout, its schema and every "
        "operator that it calls.",
        ["Training and serving have different releases.", "torch was upgraded after the export."],
        "Load it with the torch that wrote it, or export again with the torch that loads it.",
        "Set `torch` to the release that serves the model, and run `treespec check` in CI.",
        ["incompatible-release"],
        "# The model was exported by torch 2.13.\ntorch=={}\n",
        ("2.7.1", "2.13.0"),
        "requirements.txt",
    ),
    cause(
        "other-device",
        "A file records the device of each weight and of the sample inputs, and loading puts them "
        "there. No argument of the loader changes that.",
        ["The model was exported on a GPU, and is served or tested on a CPU."],
        "Load it on a machine with that device, or move the model and the example inputs to the "
        "CPU and export again.",
        "Set `device` to the one that serves the model, and run `treespec check` in CI.",
        ["wrong-device"],
        'program = torch.export.export(model.to("{}"), (x.to("{}"),))\n',
        ("cuda", "cpu"),
        "export.py",
    ),
    cause(
        "other-platform",
        "An AOTInductor package holds a library of machine code. It runs only on the kind of "
        "machine that compiled it, and with system libraries that are at least as new.",
        ["It was compiled on a laptop, or in a newer container image than the one that serves it."],
        "Compile the package on the system that loads it, or in the same container image.",
        "Set `platform` to the one that serves the model, and run `treespec check` in CI.",
        ["wrong-platform", "other-machine"],
        "FROM ubuntu:{} AS compile\nRUN python compile.py\n\nFROM ubuntu:22.04 AS serve\n",
        ("24.04", "22.04"),
        "Dockerfile",
    ),
    cause(
        "other-loader",
        "Checkpoints, TorchScript modules, exported programs, AOTInductor packages and ExecuTorch "
        "programs each have a loader of their own, though several share a suffix.",
        ["An exported program and the package that is compiled from it are both called `.pt2`."],
        "Use the loader that goes with the function that wrote the file.",
        "Run `treespec check` on the Python that loads the model.",
        [],
        _SAVE + '{}("model.pt2")\n',
        ("torch.load", "torch.export.load"),
    ),
    cause(
        "missing-kernel",
        "A `.pte` holds only the names of its kernels and backends. The runtime has to be built "
        "with each of them.",
        ["A selective build lists the operators of an older model."],
        "Build the runtime with all the kernels and backends that `treespec needs FILE` lists.",
        "Make the list of a selective build from the model itself.",
        [],
        "cmake -DEXECUTORCH_BUILD_XNNPACK={} .\n",
        ("OFF", "ON"),
        "build.sh",
    ),
    cause(
        "damaged-model",
        "The file is not as its writer left it.",
        ["A download or a copy was cut short.", "The archive was unpacked and zipped again."],
        "Copy the file again, or export it again.",
        "Run `treespec check --weights` on the file where it is deployed.",
        ["unreadable-file", "damaged-weights"],
        _SAVE + _CUT_SHORT,
        ("4096", ""),
    ),
    cause(
        "faulty-export",
        "`torch.export.save` writes some programs that cannot be loaded or called.",
        ["A `ModuleDict` has keys that come from data.", "The model was built on `meta`."],
        "Change the model, and export again.",
        _CHECK_THE_FILE,
        ["unloadable-program", "empty-weights"],
        _HEADS,
        ("coarse,fine", "coarse_fine"),
    ),
    cause(
        "load-failed",
        "`torch.export.load` raises the same error for most faults of a file. It logs the real one "
        "as a warning before that.",
        ["The archive was changed by hand.", "The file is an AOTInductor package."],
        "Mend what the logged cause names, or export again.",
        _CHECK_THE_FILE,
        ["unreadable-file", "unloadable-program"],
        _SAVE + _REPACK,
        ("", "model/extra/"),
    ),
)

LOAD_CAUSES = {record.name: record for record in _RECORDS}
