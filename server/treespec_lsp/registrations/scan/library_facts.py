"""What libraries do that cannot be read from their source. The manual lists the same facts.

Both readers of registrations use them: that of source code, and that of a running process.
"""

import re
from collections.abc import Iterable, Sequence

from treespec_lsp.registrations.records import Layout, OnCall, OnImport, Trigger, TypeRegistration

# What matters in these is in our tables, so reading them would only cost time.
UNREAD_PACKAGES = frozenset(
    {"jax", "litdata", "numpy", "optree", "torch", "treespec_core", "typing_extensions"}
)

# The base class whose subclasses each library registers as `module.Name`.
OUTPUT_LIBRARIES = {"transformers": "ModelOutput", "diffusers": "BaseOutput"}

KNOWN_LIBRARIES = (*OUTPUT_LIBRARIES, "torchrec")

# It registers every cache class as `module:Qualname` while an export runs.
CACHE_EXPORTER = "transformers.exporters.exporter_dynamo"
# It registers `DynamicCache`, and writes the window of each layer if it has this function.
CACHE_MODULE = "transformers.integrations.executorch"
CACHE_WINDOWS_FUNCTION = "_get_dynamic_cache_layout"

# What registers a name that does not lead to its module.
REGISTERED_ELSEWHERE: dict[str, Trigger] = {
    "transformers.cache_utils.DynamicCache": OnCall(
        CACHE_MODULE, f"{CACHE_MODULE}.register_dynamic_cache_export_support()"
    ),
    "KeyedTensor": OnImport("torchrec.sparse.jagged_tensor"),
}

# Namespaces of operators that torch defines in a module which loading does not import.
OPERATORS_IN_TORCH = {
    "ao": "torch._functorch._activation_offloading.offload_ops",
    "bucketing": "torch._inductor.fx_passes.bucketing",
    "cplib": "torch.distributed.tensor.experimental._context_parallel._cp_custom_ops",
    "device_mesh": "torch.distributed._ops.device_mesh",
    "pippy": "torch.distributed.pipelining._IR",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    "torch_attn": "torch.nn.attention.varlen",
}
# These import many modules of torch that no statement of the project names.
_BUILT_ON_TORCH = ("executorch", "torchao", "torch._inductor", "torch.onnx")

# These register the transformers classes that the specs of an export name, or every cache class.
_EXPORT_LOADERS = re.compile(
    r"transformers\.exporters\.(\w+\.)?(ExportedModel\.from_pretrained|load_treespec"
    r"|register_treespec_types|register_cache_pytrees_for_model)"
)

# What the engine's `register_hf_batch_containers` registers.
BATCH_CONTAINERS = (
    "transformers.feature_extraction_utils.BatchFeature",
    "transformers.tokenization_utils_base.BatchEncoding",
)

# What torch files a type under when it is registered without a name.
NO_NAME = "NO_SERIALIZED_TYPE_NAME_FOUND"

# The outputs of transformers take these old names of `cache`, if their metaclass spells them.
RENAMED_FIELDS = (("cache_params", "cache"), ("past_key_values", "cache"))
RENAMING_METACLASS = "_BCCacheNameMeta"

_FIELDLESS_BASES = ("torch.nn.Module", "typing_extensions.")


def module_elsewhere(name: str) -> str | None:
    """The module that registers a type or defines an operator whose name does not lead to it."""
    if name in REGISTERED_ELSEWHERE:
        return REGISTERED_ELSEWHERE[name].module
    namespace, is_operator, _ = name.partition("::")
    return OPERATORS_IN_TORCH.get(namespace) if is_operator else None


def imports_torch_module(imported: Sequence[str], module: str) -> bool | None:
    """Whether some dotted imports run a module of torch, whose own imports are not followed."""
    if any(f"{name}.".startswith(f"{module}.") for name in imported):
        return True
    subpackage = ".".join(module.split(".")[:3])
    starts = tuple(f"{package}." for package in (subpackage, *_BUILT_ON_TORCH))
    return None if any(f"{name}.".startswith(starts) for name in imported) else False


def is_registered_by_export_loader(found: TypeRegistration) -> bool:
    """Whether `ExportedModel.from_pretrained` makes this registration if its export needs it."""
    is_of_transformers = (found.name or "").startswith(("transformers.", "transformers:"))
    is_made = found.layout == "tagged" or isinstance(found.trigger, OnImport)
    return found.registry == "torch" and is_of_transformers and is_made


def has_export_loader(used_names: Iterable[str]) -> bool:
    return any(map(_EXPORT_LOADERS.fullmatch, used_names))


def usual_registration(name: str) -> TypeRegistration | None:
    """What registers a name of one of these libraries, told from the name alone."""
    module, _, word = name.replace(":", ".").rpartition(".")
    trigger = REGISTERED_ELSEWHERE.get(name)
    if trigger is None and module.partition(".")[0] in KNOWN_LIBRARIES:
        is_cache = ":" in name and module.startswith("transformers")
        call = OnCall(CACHE_EXPORTER, f"{CACHE_EXPORTER}.register_pytree_node({word})")
        trigger = call if is_cache else OnImport(module)
    return TypeRegistration(name, "torch", trigger) if trigger else None


def is_model_output(bases: Sequence[str]) -> bool:
    return any(
        base.rpartition(".")[2] == OUTPUT_LIBRARIES.get(base.partition(".")[0]) for base in bases
    )


def is_unread_output(base: str) -> bool:
    """An output class is registered even where its library is not installed for us to read."""
    return base.partition(".")[0] in OUTPUT_LIBRARIES and "Output" in base.rpartition(".")[2]


def has_no_fields(base: str) -> bool:
    return base.startswith(_FIELDLESS_BASES) or is_model_output([base])


def is_cache(dotted: str, bases: Sequence[str], is_beside_a_model: bool) -> bool:
    """Whether the exporter of transformers takes the class for a cache."""
    if any(
        name.startswith("transformers.") and name.endswith("Cache") for name in (dotted, *bases)
    ):
        return dotted != "transformers.cache_utils.Cache" or bool(bases)
    return dotted.endswith("Cache") and is_beside_a_model


def layout_written_by(module: str, bases: Sequence[str], has_windows: bool) -> Layout | None:
    """The context that a flatten function of `module` writes, if that is a library's own."""
    if module == CACHE_EXPORTER:
        return "tagged"
    if module == CACHE_MODULE:
        return "key-value-cache" if has_windows else None
    is_library = module.partition(".")[0] in OUTPUT_LIBRARIES
    return "model-output" if is_library and is_model_output(bases) else None
