"""The registries, and the functions that add to each. A new one is a row here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from treespec_core._internal import BUILT_IN_NAMES
from treespec_lsp.registrations.records import ClassKind, Layout, Registry
from treespec_lsp.registrations.scan.library_facts import CACHE_EXPORTER


@dataclass(frozen=True)
class Registrar:
    """A registering function.

    Attributes:
        separator: What joins module and qualified name in the default name, if there is one.
        is_decorator: Called without a class, it gives a decorator.
        keys: Whether what it registers has a `flatten_with_keys_fn`, unless one is given.
        effect: What it does besides, or instead of, registering its first argument.
    """

    layout: Layout = "custom"
    separator: str | None = None
    is_decorator: bool = False
    keys: bool = True
    effect: (
        Literal["dataclass", "make-dataclass", "batches", "unregister", "adopt", "constant"] | None
    ) = None


@dataclass(frozen=True)
class RegistryFacts:
    """One registry.

    Attributes:
        library: Its name in a message.
        module: The module that offers `node_function`, which registers any class if it is given
            `node_arguments`, and `functions_by_kind`, which need only the class.
        registrars: Every function that adds to it, by dotted name.
    """

    library: str
    module: str
    registrars: Mapping[str, Registrar] = field(default_factory=dict)
    built_in_names: frozenset[str] = frozenset()
    name_keyword: str = "serialized_type_name"
    node_function: str | None = "register_pytree_node"
    node_arguments: tuple[str, ...] = ("flatten_fn", "unflatten_fn")
    functions_by_kind: Mapping[ClassKind, str] = field(default_factory=dict)


def _node_functions(*modules: str) -> dict[str, Registrar]:
    names = ("register_pytree_node", "_register_pytree_node", "_private_register_pytree_node")
    return {
        f"{module}.{name}": Registrar("json", keys=False) for module in modules for name in names
    }


def _of_the_engine(**functions: Registrar) -> dict[str, Registrar]:
    return {f"treespec_core.{name}": registrar for name, registrar in functions.items()}


_LITDATA = "litdata.utilities._pytree"

REGISTRIES: dict[Registry, RegistryFacts] = {
    "torch": RegistryFacts(
        "torch",
        "torch.utils._pytree",
        {
            **_node_functions("torch.utils._pytree", "torch.utils._cxx_pytree"),
            "torch.utils._pytree._register_namedtuple": Registrar("namedtuple"),
            "torch.utils._pytree.register_constant": Registrar("json", effect="constant"),
            "torch.utils._pytree.register_dataclass": Registrar("dataclass"),
            "torch.export.register_dataclass": Registrar("dataclass"),
            "torch._export.utils.register_dataclass_as_pytree_node": Registrar("dataclass"),
            "torch._export.utils.register_module_as_pytree_input_node": Registrar(separator="."),
            f"{CACHE_EXPORTER}.register_pytree_node": Registrar("tagged", ":"),
            f"{CACHE_EXPORTER}._register_pytree_node": Registrar("tagged", ":"),
        },
        frozenset(BUILT_IN_NAMES["torch"]),
        functions_by_kind={"dataclass": "register_dataclass", "namedtuple": "_register_namedtuple"},
    ),
    "native": RegistryFacts(
        "treespec_core",
        "treespec_core",
        _of_the_engine(
            register_pytree_node=Registrar(separator="."),
            register_pytree_node_class=Registrar("custom", ".", True),
            register_node=Registrar("dataclass", ".", True),
            dataclass=Registrar("dataclass", ".", True, effect="dataclass"),
            make_dataclass=Registrar("dataclass", ".", effect="make-dataclass"),
            register_dataclass=Registrar("dataclass", "."),
            register_generic=Registrar("attributes", "."),
            register_namedtuple=Registrar("namedtuple", "."),
            register_object_graph=Registrar("tagged", ".", True),
            register_hf_batch_containers=Registrar(effect="batches"),
            ensure_hf_batch_containers=Registrar(effect="batches"),
            unregister_pytree_node=Registrar(effect="unregister"),
            register_from=Registrar(effect="adopt"),
        ),
        frozenset(BUILT_IN_NAMES["native"]),
        functions_by_kind={"dataclass": "register_dataclass", "namedtuple": "register_namedtuple"},
    ),
    # LitData has its own copy of an older torch module, with a registry of its own.
    "litdata": RegistryFacts(
        "LitData",
        _LITDATA,
        {**_node_functions(_LITDATA), f"{_LITDATA}._register_namedtuple": Registrar("namedtuple")},
        frozenset(
            name
            for name in BUILT_IN_NAMES["torch"]
            if name.startswith(("builtins.", "collections."))
        ),
        functions_by_kind={"namedtuple": "_register_namedtuple"},
    ),
    "jax-export": RegistryFacts(
        "jax.export",
        "jax.export",
        {
            "jax.export.register_pytree_node_serialization": Registrar(),
            "jax.export.register_namedtuple_serialization": Registrar("namedtuple"),
        },
        frozenset({"collections.OrderedDict"}),
        name_keyword="serialized_name",
        node_function="register_pytree_node_serialization",
        node_arguments=("serialize_auxdata=...", "deserialize_auxdata=..."),
        functions_by_kind={"namedtuple": "register_namedtuple_serialization"},
    ),
    # These two store no names, and each of their functions called `register_...` counts.
    "jax": RegistryFacts("jax", "jax.tree_util", node_function=None),
    "optree": RegistryFacts("optree", "optree", node_function=None),
    "operator": RegistryFacts("torch.library", "torch.library", node_function=None),
}

# The registries that `register_from` reads for each library.
ADOPTED: dict[object, tuple[Registry, ...]] = {
    "torch": ("torch",),
    "jax": ("jax-export", "jax"),
    "optree": ("optree",),
}

_BY_FUNCTION = {
    dotted: (registry, registrar)
    for registry, row in REGISTRIES.items()
    for dotted, registrar in row.registrars.items()
}


def find_registrar(dotted: str) -> tuple[Registry, Registrar] | None:
    if dotted in _BY_FUNCTION:
        return _BY_FUNCTION[dotted]
    library, function = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if library in ("jax", "optree") and function.startswith("register_"):
        return "jax" if library == "jax" else "optree", Registrar(is_decorator=True)
    if dotted in ("optree.dataclasses.dataclass", "optree.dataclass"):
        return "optree", Registrar(is_decorator=True, effect="dataclass")
    return None
