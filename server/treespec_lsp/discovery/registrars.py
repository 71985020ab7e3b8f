"""The functions that register a pytree type, and what each call of one claims."""

from dataclasses import dataclass

from treespec_lsp.discovery import attributes, intrinsics, library_facts
from treespec_lsp.discovery.records import Layout
from treespec_lsp.discovery.values import (
    UNKNOWN,
    Call,
    Class,
    External,
    Function,
    Partial,
    Site,
    Trigger,
    Value,
    lift,
    only,
    options,
)


@dataclass(frozen=True)
class Registrar:
    """A registering function.

    Attributes:
        registry: "torch" or "native", or a library whose registry no treespec is loaded from.
        separator: What joins module and qualified name in the default name, if there is one.
        is_decorator: Called without a class, it gives a decorator.
    """

    registry: str
    layout: Layout = "custom"
    separator: str | None = None
    is_decorator: bool = False


@dataclass(frozen=True, eq=False)
class Claim:
    """One registration that the interpreter saw.

    Attributes:
        name: A string, `None` for no name, or `UNKNOWN` for one computed at run time.
        namespace: `None` for one computed at run time.
        site: The statement of the trigger's module that led here.
        call_site: The call of the registering function itself.
    """

    registry: str
    layout: Layout
    name: Value
    namespace: str | None
    cls: Value
    trigger: Trigger
    site: Site
    call_site: Site


_TORCH, _NATIVE = Registrar("torch", "json"), Registrar("native", separator=".")
_NODE_FUNCTIONS = ("register_pytree_node", "_register_pytree_node", "_private_register_pytree_node")
_REGISTRARS = {
    **{f"torch.utils._pytree.{name}": _TORCH for name in _NODE_FUNCTIONS},
    **{f"torch.utils._cxx_pytree.{name}": _TORCH for name in _NODE_FUNCTIONS},
    "torch.utils._pytree._register_namedtuple": Registrar("torch", "namedtuple"),
    "torch.utils._pytree.register_constant": _TORCH,
    "torch.utils._pytree.register_dataclass": Registrar("torch", "dataclass"),
    "torch.export.register_dataclass": Registrar("torch", "dataclass"),
    "torch._export.utils.register_dataclass_as_pytree_node": Registrar("torch", "dataclass"),
    "torch._export.utils.register_module_as_pytree_input_node": Registrar("torch", separator="."),
    **{
        f"transformers.exporters.exporter_dynamo.{name}": Registrar("torch", "tagged", ":")
        for name in _NODE_FUNCTIONS[:2]
    },
    "treespec_core.register_pytree_node": _NATIVE,
    "treespec_core.register_pytree_node_class": Registrar("native", "custom", ".", True),
    "treespec_core.register_node": Registrar("native", "dataclass", ".", True),
    "treespec_core.dataclass": Registrar("native", "dataclass", ".", True),
    "treespec_core.make_dataclass": Registrar("native", "dataclass", "."),
    "treespec_core.register_dataclass": Registrar("native", "dataclass", "."),
    "treespec_core.register_generic": Registrar("native", "attributes", "."),
    "treespec_core.register_namedtuple": Registrar("native", "namedtuple", "."),
    "treespec_core.register_object_graph": Registrar("native", "tagged", ".", True),
    "treespec_core.register_hf_batch_containers": _NATIVE,
    "treespec_core.ensure_hf_batch_containers": _NATIVE,
    "treespec_core.unregister_pytree_node": _NATIVE,
}


def find(dotted: str) -> Registrar | None:
    library, _, rest = dotted.partition(".")
    if library in ("jax", "optree") and rest.rpartition(".")[2].startswith("register_"):
        return Registrar(library, is_decorator=True)
    return _REGISTRARS.get(dotted)


def register(registrar: Registrar, callee: External | Function, call: Call) -> Value:
    """Records what the call claims, and gives its result."""
    function = callee.dotted.rpartition(".")[2]
    subject = call.argument(0, "cls", "object_cls", "nodetype")
    if registrar.is_decorator and (subject is None or isinstance(only(subject), str)):
        positional = {} if subject is None else {"namespace": subject}
        return Partial(callee, (), call.keywords | positional)
    namespace = call.argument(None, "namespace")
    if namespace is None:
        namespace = callee.namespace if isinstance(callee, External) else ""
    layout = registrar.layout
    has_codec = call.argument(None, "from_dumpable_context", "**") is not None
    match function:
        case "dataclass":
            intrinsics.as_dataclass(callee, call)
        case "make_dataclass":
            subject = intrinsics.make_dataclass(call)
        case "register_dataclass_as_pytree_node":
            layout = layout if call.argument(2, "unflatten_fn") is None else "json"
        case "register_hf_batch_containers" | "ensure_hf_batch_containers":
            for dotted in library_facts.BATCH_CONTAINERS:
                claim("native", "custom", dotted, "", External(dotted), call)
            return UNKNOWN
        case "unregister_pytree_node":
            _withdraw(only(subject), only(namespace), call)
            return UNKNOWN
    layout = "custom" if has_codec and registrar.registry == "torch" else layout
    for cls in options(subject) or [UNKNOWN]:
        for name in _names(registrar, cls, call):
            for each in options(namespace) or [UNKNOWN]:
                known = each or "" if isinstance(each, str | None) else None
                claim(registrar.registry, layout, name, known, cls, call)
    return None if registrar.registry == "torch" else subject


def claim(
    registry: str, layout: Layout, name: Value, namespace: str | None, cls: Value, call: Call
) -> None:
    frame = call.frame
    layout = library_facts.layout_of(cls, call) or layout
    site = frame.site or call.site
    found = Claim(registry, layout, name, namespace, cls, frame.trigger, site, call.site)
    frame.program.add_claim(found)


def _names(registrar: Registrar, cls: Value, call: Call) -> list[Value]:
    unseen = UNKNOWN if "**" in call.keywords else None
    stated = call.argument(None, "serialized_type_name", "serialized_name", default=unseen)
    names: list[Value] = []
    for name in options(stated) or [UNKNOWN]:
        if name is None and registrar.separator:
            names += options(_default_name(cls, registrar.separator, call)) or [UNKNOWN]
        else:
            names.append(name)
    return [name if isinstance(name, str | None) else UNKNOWN for name in names]


def _default_name(cls: Value, separator: str, call: Call) -> Value:
    def join(module: Value, qualname: Value) -> Value:
        is_known = isinstance(module, str) and isinstance(qualname, str)
        return f"{module}{separator}{qualname}" if is_known else UNKNOWN

    program = call.frame.program
    parts = (attributes.attribute(cls, name, program) for name in ("__module__", "__qualname__"))
    return lift(join, *parts)


def _withdraw(cls: Value, namespace: Value, call: Call) -> None:
    """Only what the same import registered is sure to be gone."""
    trigger, claims = call.frame.trigger, call.frame.program.claims
    if isinstance(cls, Class) and trigger.call is None:
        gone = ("native", cls, namespace, trigger)
        claims[:] = [it for it in claims if (it.registry, it.cls, it.namespace, it.trigger) != gone]
