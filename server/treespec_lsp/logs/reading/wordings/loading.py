"""The errors of loading a model."""

from treespec_lsp.logs.reading.wordings.record import Wording, row

# The functions of torch's loaders, as a traceback names them.
_UNPICKLING = ("_load_state_dict", "_load_constants", "deserialize_torch_artifact")
_LOADING = ("load_pt2", "load_package", "torch.export.load", *_UNPICKLING)
_READING_JSON = ("_dict_to_dataclass",)

_NEWER_TORCH = "Load it with the torch that wrote it, or export again with the torch that loads it."
_USE_EXPORT_LOAD = "Load it with `torch.export.load(path).module()`."
_COMPILE_THERE = "Compile the package on the system that loads it, or in the same container image."
_OTHER_SCHEMA = "The file has the export schema {major}.{minor}, and this torch {wanted}.{count}."
_LACKS_OPERATOR = "The file calls {own_operator}, an operator that this release of torch lacks."
_LINK_KERNEL = "Link a kernel library that has {word} into the runtime, or export without it."

# fmt: off
ROWS = [
    row("torch", "other-release", "There is no item named 'version' in the archive",
        "This torch, 2.8 or older, cannot read the archive: most likely a newer one wrote it.",
        "Load it with torch 2.9 or newer, or export again with the torch that loads it.",
        "torch 2.8 says the same of a type or an operator that is not registered, so with a file "
        "of 2.8, import the modules that define them first."),
    row("torch", "other-release",
        "Serialized version ['{major}', '{minor}'] does not match our current schema version "
        "({wanted}, {count})",
        _OTHER_SCHEMA),
    row("torch", "other-release",
        "Serialized schema version SchemaVersion(major={major}, minor={minor}) does not match "
        "our current schema version ({wanted}, {count})", _OTHER_SCHEMA),
    row("torch", "other-release", "got an unexpected keyword argument '{name}'",
        "The file has the field {name}, which this torch does not know: a newer one wrote it.",
        _NEWER_TORCH, raised_in=_READING_JSON),
    row("torch", "other-release", "KeyError: '{name}'",
        "The file has a value of the kind {name}, which this torch does not know.",
        _NEWER_TORCH, raised_in=_READING_JSON),
    row("torch", "other-release", "KeyError: {count}",
        "The file has the dtype number {count}, which this torch does not know.",
        _NEWER_TORCH, raised_in=("deserialize_scalar_type", "deserialize_tensor_meta")),
    row("torch", "other-release", "KeyError: '{name}'",
        "The program is in the dialect {name}, which this process does not know.",
        "Import the package that made the program first, such as `executorch.exir` for EDGE.",
        "For TRAINING, load it with torch 2.5 or newer.", raised_in=("load_verifier",)),
    row("torch", "other-release", "Unknown protocol {count}. Available protocols",
        "The file has version {count} of the treespec format, which this torch does not know."),
    row("torch", "other-release", "AssertionError",
        "torch 2.8 and newer cannot read a `torch.cond` or `no_grad` block that torch 2.6 wrote.",
        "Export again with torch 2.7 or newer, or load it with 2.6 or 2.7.",
        raised_in=("_deserialize_hop_with_single_return",)),
    row("torch", "other-release",
        "Unsupported target type for node Node(target='torch.ops.higher_order."
        "wrap_with_set_grad_enabled",
        "torch 2.6 and older do not find the operator of a `no_grad` block in a new process.",
        "On torch 2.6, add `import torch._higher_order_ops.wrap` before loading.",
        "Otherwise export and load with torch 2.7 or newer."),
    row("torch", "other-release", "does not have a flatten_fn_spec associated with it",
        "torch 2.6 and older take a registered class as an input only after an export in the "
        "same process.", "Use torch 2.7 or newer."),
    row("torch", "other-release", "We failed to resolve torch.ops.{own_operator} to an operator",
        _LACKS_OPERATOR),
    row("torch", "other-release",
        "Unsupported target type for node Node(target='torch.ops.{own_operator}'",
        _LACKS_OPERATOR),

    Wording("torch", "unknown-serialized-name", "Deserializing {name} in pytree is not registered"),
    Wording("torch", "unknown-serialized-name",
            "Can't deserialize TreeSpec of namedtuple class {name} because"),
    Wording("JAX", "unknown-serialized-name",
            "Cannot deserialize a PyTreeDef containing an unregistered type `{name}`"),
    Wording("torch", "unknown-operator", "We failed to resolve {name} to an operator"),
    Wording("torch", "unknown-operator", "Unsupported target type for node Node(target='{name}'"),

    row("torch", "missing-module", "ModuleNotFoundError: No module named '{name}'",
        "A pickle in the file names the module {name}, which the loading process cannot import.",
        "Install the package that has `{name}`, or put its folder on `sys.path`.",
        "If only the sample inputs need it, set `program.example_inputs = None` before saving.",
        raised_in=_UNPICKLING),
    row("torch", "missing-module", "Can't get attribute '{name}' on <module '{wanted}'",
        "A pickle in the file names the class {name}, which the module {wanted} does not have.",
        "Define {name} in a module that both programs import, and export again.",
        "If only the sample inputs need it, set `program.example_inputs = None` before saving.",
        raised_in=_UNPICKLING),

    row("torch", "other-device", "Torch not compiled with {word} enabled",
        "The file holds tensors on a {word} device, and this build of torch has no {word}.",
        raised_in=_LOADING),
    row("torch", "other-device", "Found no NVIDIA driver on your system",
        "The file holds tensors on a CUDA device, and this machine has no NVIDIA driver.",
        raised_in=_LOADING),
    row("torch", "other-device", "Attempting to deserialize object on a {word} device but",
        "The file holds tensors on a {word} device, and this process has none. The error's advice "
        "does not apply: `torch.export.load` has no `map_location`.", raised_in=_LOADING),

    row("AOTInductor", "other-platform", "Error in dlopen: {name}: version `{word}' not found",
        "The package's library needs {word}, which {name} on this system is too old to have.",
        _COMPILE_THERE),
    row("AOTInductor", "other-platform",
        "Error in dlopen: {name}.wrapper.so: cannot open shared object file",
        "The package's library is there, but was compiled for another kind of machine.",
        _COMPILE_THERE),
    row("AOTInductor", "other-platform", "Error in dlopen: {value}",
        "This system cannot open the package's library: {value}.", _COMPILE_THERE),

    row("AOTInductor", "other-loader",
        "Failed to find a generated cpp file or so file for model '{name}' in the zip archive. "
        "Available models: {listed_model}",
        "The package has no compiled model named {name}; it has {listed_model}.",
        "Load it with `torch._inductor.package.load_package(path, '{listed_model}')`."),
    row("AOTInductor", "other-loader", "Failed to find a generated cpp file or so file for model",
        "The file holds no compiled model, so it is most likely an exported program.",
        _USE_EXPORT_LOAD),
    row("AOTInductor", "other-loader", "No AOTInductor generate cpp file or so file found",
        "This torch, 2.7 or older, finds no compiled model in the file.",
        "If it is an exported program, load it with `torch.export.load(path).module()`.",
        "If a newer torch compiled it, load it with torch 2.8 or newer."),
    row("torch", "other-loader", "PytorchStreamReader failed locating file data.pkl",
        "The file is no checkpoint of `torch.save`, so it is most likely an exported program.",
        _USE_EXPORT_LOAD),
    row("torch", "other-loader", "PytorchStreamReader failed locating file archive_format",
        "The file is a zip archive, but no exported program.",
        "Load a checkpoint with `torch.load`, and a TorchScript module with `torch.jit.load`."),
    row("torch", "other-loader", "is not in a subdirectory: serialized_exported_program.json",
        "The file is an exported program, which this loader does not read.", _USE_EXPORT_LOAD,
        raised_in=("_open_zipfile_reader", "import_ir_module")),
    row("torch", "other-loader", "PytorchStreamReader failed locating file constants.pkl",
        "The file is no TorchScript module, so `torch.jit.load` does not read it.",
        "Load an exported program with `torch.export.load`, and a checkpoint with `torch.load`."),
    row("torch", "other-loader", "KeyError: 'model'",
        "The archive has no program named 'model', the only one that `torch.export.load` gives.",
        "Load it with `torch.export.pt2_archive._package.load_pt2`, and pick the program by name.",
        raised_in=('exported_programs["model"]',)),
    row("ExecuTorch", "other-loader", "Failed to load program, error: 0x:23",
        "The file is no ExecuTorch program, or a damaged one.",
        "Lower an exported program with `to_edge(...).to_executorch()`, and load that `.pte`."),

    row("ExecuTorch", "missing-kernel", "kernel '{word}' not found",
        "The program needs the kernel {word}, which this runtime does not link.", _LINK_KERNEL),
    row("ExecuTorch", "missing-kernel", "Missing operator: [{count}] {word}",
        "The program needs the kernel {word}, which this runtime does not link.", _LINK_KERNEL),
    row("ExecuTorch", "missing-kernel", "Backend {word} is not registered",
        "The program needs the backend {word}, which this runtime does not link.",
        "Link {word} into the runtime, or lower the model again without its partitioner."),
    row("ExecuTorch", "missing-kernel", "Failed to load method {name}, error: 0x:14",
        "The method {name} needs a kernel that this runtime does not link."),
    row("ExecuTorch", "missing-kernel", "Failed to load method {name}, error: 0x:20",
        "The method {name} most likely needs a backend that this runtime does not link."),

    row("torch", "damaged-model", "PytorchStreamReader failed reading zip archive",
        "The file is no complete zip archive: it is cut short, or of another kind.",
        "Copy or download it again. If it is a Git LFS pointer, run `git lfs pull`.",
        raised_in=_LOADING),
    row("torch", "damaged-model", "Bad CRC-32 for file '{name}'",
        "The bytes of {name} in the archive do not match their checksum.", raised_in=_LOADING),
    row("torch", "damaged-model", "Record {name}: size {count} is not a multiple of element size",
        "The weight {name} has {count} bytes, which is no whole number of its elements."),
    row("torch", "damaged-model", "Parameter {name} is not in the state dict",
        "The program has the parameter {name}, and the archive has no weight for it."),
    row("AOTInductor", "damaged-model", "File not found: ..._metadata.json",
        "The package lacks its metadata.", raised_in=_LOADING),
    row("AOTInductor", "damaged-model", "File not found: ..._compile_flags.json",
        "The package lacks its compiled library.", raised_in=_LOADING),

    row("torch", "faulty-export", "expected metadata_split to return 3 parts",
        "A submodule has a comma or a semicolon in its name, which torch saves and cannot load.",
        "Rename the submodule, such as the key of a `ModuleDict`, and export again."),
    row("torch", "faulty-export", "KeyError: {size_function}",
        "A size uses the function {size_function}, which torch saves and cannot load.",
        "Compute that size without a square root or a bitwise operator, and export again.",
        raised_in=("deserialize_graph",)),
    row("torch", "faulty-export", "Tensor on device meta is not on the expected device",
        "The model's weights are on the `meta` device, so they have no values.",
        "Load real weights into the model, and export again."),

    Wording("torch", "load-failed", "We ran into an error when deserializing the saved file"),
]
# fmt: on
