"""What libraries do that cannot be read from their source. docs/types.md lists the same facts."""

from treespec_lsp.discovery import registrars
from treespec_lsp.discovery.records import Layout
from treespec_lsp.discovery.values import Call, Class, External, Unknown, Value

# The base class whose subclasses each library registers as `module.Name`.
OUTPUT_LIBRARIES = {"transformers": "ModelOutput", "diffusers": "BaseOutput"}

# Modules that register a name which does not lead to them.
REGISTERING_MODULES = {
    "transformers.cache_utils.DynamicCache": "transformers.integrations.executorch",
    "KeyedTensor": "torchrec.sparse.jagged_tensor",
}

# What the engine's `register_hf_batch_containers` registers.
BATCH_CONTAINERS = (
    "transformers.feature_extraction_utils.BatchFeature",
    "transformers.tokenization_utils_base.BatchEncoding",
)

# It registers every cache class as `module:Qualname` while an export runs.
CACHE_EXPORTER = "transformers.exporters.exporter_dynamo"

# What torch files a type under when it is registered without a name.
NO_NAME = "NO_SERIALIZED_TYPE_NAME_FOUND"

_RENAMED_TO_CACHE = ("cache_params", "past_key_values")


def step_before_loading(name: str) -> str | None:
    """What usually registers a name of a library that we cannot read, as a clause."""
    module, _, word = name.replace(":", ".").rpartition(".")
    if module.partition(".")[0] not in OUTPUT_LIBRARIES:
        return None
    if name in REGISTERING_MODULES:
        return f"call `{REGISTERING_MODULES[name]}.register_dynamic_cache_export_support()`"
    if ":" in name:
        return f"call `{CACHE_EXPORTER}.register_pytree_node({word})`"
    return f"`import {module}`, unless the model is exported to return a plain tuple or dict"


def is_output_root(cls: Class | External) -> bool:
    return cls.dotted.rpartition(".")[2] == OUTPUT_LIBRARIES.get(cls.dotted.partition(".")[0])


def is_model_output(cls: Class) -> bool:
    return any(not isinstance(each, Unknown) and is_output_root(each) for each in cls.ancestors)


def is_cache(cls: Class) -> bool:
    """Whether the exporter of transformers takes the class for a cache."""
    names = [each.dotted for each in (cls, *cls.ancestors) if not isinstance(each, Unknown)]
    if any(name.startswith("transformers.") and name.endswith("Cache") for name in names):
        return names[0] != "transformers.cache_utils.Cache" or len(names) > 1
    return cls.name.endswith("Cache") and b"PreTrainedModel" in cls.site.source.data


def layout_of(cls: Value, call: Call) -> Layout | None:
    """The context that a library's own flatten function writes."""
    module = call.frame.module.name
    if module == REGISTERING_MODULES["transformers.cache_utils.DynamicCache"]:
        # Releases without this helper write the keys alone.
        return "key-value-cache" if b"_get_dynamic_cache_layout" in call.frame.source.data else None
    is_library = module.partition(".")[0] in OUTPUT_LIBRARIES and module != CACHE_EXPORTER
    return (
        "model-output" if is_library and isinstance(cls, Class) and is_model_output(cls) else None
    )


def renamed_fields(cls: Class) -> tuple[tuple[str, str], ...]:
    """transformers still takes the old names of `cache`, through the metaclass of its outputs."""
    metaclass = cls.metaclass
    if isinstance(metaclass, Class) and b"past_key_values" in metaclass.site.text:
        return tuple((old, "cache") for old in _RENAMED_TO_CACHE)
    return ()


def register_unread_output(cls: Class, call: Call) -> None:
    """An output class is registered even where its library is not installed for us to read."""
    for ancestor in cls.ancestors:
        if isinstance(ancestor, External):
            library, name = ancestor.dotted.partition(".")[0], ancestor.dotted.rpartition(".")[2]
            if library in OUTPUT_LIBRARIES and "Output" in name:
                name = f"{cls.module_name}.{cls.name}"
                registrars.claim("torch", "model-output", name, "", cls, call)
                return
