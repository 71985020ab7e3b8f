"""What libraries do that cannot be read from their source. docs/types.md lists the same facts.

Both readers of registrations use them: that of source code, and that of a running process.
"""

from collections.abc import Sequence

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
    return any(it.rpartition(".")[2] == OUTPUT_LIBRARIES.get(it.partition(".")[0]) for it in bases)


def is_unread_output(base: str) -> bool:
    """An output class is registered even where its library is not installed for us to read."""
    return base.partition(".")[0] in OUTPUT_LIBRARIES and "Output" in base.rpartition(".")[2]


def has_no_fields(base: str) -> bool:
    return base.startswith(_FIELDLESS_BASES) or is_model_output([base])


def is_cache(dotted: str, bases: Sequence[str], is_beside_a_model: bool) -> bool:
    """Whether the exporter of transformers takes the class for a cache."""
    if any(it.startswith("transformers.") and it.endswith("Cache") for it in (dotted, *bases)):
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
