"""Watches the interpreter, and notes what each call of a registering function claims."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.interpreter import attributes, classes
from treespec_lsp.pysource.interpreter.containers import possible
from treespec_lsp.pysource.interpreter.operators import as_text
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    External,
    Value,
    lift,
    only,
    options,
)
from treespec_lsp.pysource.interpreter.values import CallSite, Class, Function, Partial
from treespec_lsp.pysource.source import PythonFile, SourceNode, Statement
from treespec_lsp.pysource.words import words_of
from treespec_lsp.registrations.records import Layout, Registry
from treespec_lsp.registrations.scan import library_facts, search
from treespec_lsp.registrations.scan.registries import (
    ADOPTED,
    REGISTRIES,
    Registrar,
    find_registrar,
)

# Each name that is found raises the step limit, so that a long table is followed to its end.
_STEPS_FOR_A_NAME = 500
_MOST_REWARDS = 100_000
_OPERATOR_FUNCTIONS = frozenset(
    {f"torch.library.{name}" for name in ("custom_op", "define", "triton_op")}
    | {"torch._custom_ops.custom_op", "torch._library.custom_ops.custom_op"}
)
_OPERATOR_NAME = re.compile(r"\s*(?:(\w+)::)?(\w+)")


@dataclass(frozen=True, eq=False)
class Sighting:
    """One registration as the interpreter saw it.

    Attributes:
        name: A string, `None` for no name, or `UNKNOWN` for one computed at run time.
        namespace: `None` for one computed at run time.
        adopts: For `register_from`, the registries that it reads. `cls` is then `None` for all.
    """

    registry: Registry
    call: CallSite
    name: Value
    cls: Value
    layout: Layout = "custom"
    namespace: str | None = ""
    has_keys: bool | None = True
    is_constant: bool = False
    adopts: tuple[Registry, ...] = ()


class RegistrationObserver:
    """An `Observer` of the interpreter.

    Args:
        with_search: Whether to use what a search of the whole workspace has found.
        helpers: Further names that may lead to a registration.
    """

    unread_packages = library_facts.UNREAD_PACKAGES
    costly_packages = frozenset(library_facts.OUTPUT_LIBRARIES)

    def __init__(
        self, reader: Reader, with_search: bool = False, helpers: search.Words = frozenset()
    ) -> None:
        self.sightings: list[Sighting] = []
        self._reader = reader
        self._with_search = with_search
        self._helpers = helpers

    def runs_on_import(self, path: Path) -> bool:
        return self._with_search and self._reader.ask(_is_selected, path)

    def is_of_interest(self, code: SourceNode) -> bool:
        source, node = code
        known = source.derived(_words_by_node)
        if node not in known:
            known[node] = _NodeWords(code.text)
        words = known[node]
        if words.calls_a_registrar:
            return True
        helpers = words.spelled & (self._helpers | source.derived(search.own_helpers))
        if self._with_search:
            helpers |= words.spelled & self._reader.ask(_helpers_spelled_in, source.path)
        return bool(helpers and helpers & words.in_use)

    def class_created(self, cls: Class, call: CallSite) -> None:
        unread = (each.dotted for each in cls.ancestors if isinstance(each, External))
        if any(map(library_facts.is_unread_output, unread)):
            name = f"{cls.module_name}.{cls.name}"
            self._add(Sighting("torch", call, name, cls, "model-output"))

    def intercept(self, callee: External | Function, call: CallSite) -> Value:
        dotted, tag = callee.dotted, getattr(callee, "tag", "")
        if found := find_registrar(dotted):
            return self._register(*found, callee, call)
        if dotted in ("treespec_core.field", "optree.dataclasses.field"):
            return classes.call_field(call)
        if dotted == "treespec_core.reexport":
            namespace = only(call.get(None, "namespace", default=tag))
            return External("treespec_core", namespace) if isinstance(namespace, str) else UNKNOWN
        if dotted == "torch.library.Library":
            namespace = only(call.get(0, "ns"))
            return External(dotted, namespace) if isinstance(namespace, str) else UNKNOWN
        if dotted in _OPERATOR_FUNCTIONS or dotted == "torch.library.Library.define":
            library = only(call.get(0))  # The older form is `define(library, schema)`.
            is_older = isinstance(library, External) and bool(library.tag)
            for text in options(call.get(int(is_older), "name", "qualname", "schema")):
                if isinstance(text, str) and (parts := _OPERATOR_NAME.match(text)):
                    name = f"{parts[1] or getattr(library, 'tag', tag)}::{parts[2]}"
                    self._add(Sighting("operator", call, name, None))
            return UNKNOWN
        return MISSING

    def _register(
        self, registry: Registry, registrar: Registrar, callee: External | Function, call: CallSite
    ) -> Value:
        """Notes what the call claims, and gives its result."""
        subject = call.get(0, "cls", "object_cls", "nodetype")
        if registrar.is_decorator and (subject is None or isinstance(only(subject), str)):
            positional = {} if subject is None else {"namespace": subject}
            return Partial(callee, (), call.keywords | positional)
        namespace = call.get(None, "namespace")
        if namespace is None:
            namespace = UNKNOWN if "**" in call.keywords else getattr(callee, "tag", "")
        namespaces = [
            option or "" if isinstance(option, str | None) else None
            for option in options(namespace)
        ]
        if registry not in ("native", "optree"):
            namespaces = [""]
        match registrar.effect:
            case "dataclass":
                classes.call_dataclass(callee, call)
            case "make-dataclass":
                subject = classes.call_make_dataclass(call)
            case "batches":
                for dotted in library_facts.BATCH_CONTAINERS:
                    self._add(Sighting(registry, call, dotted, External(dotted)))
                return UNKNOWN
            case "unregister":
                self._withdraw(only(subject), only(namespace), call)
                return UNKNOWN
            case "adopt":
                self._adopt(registry, only(subject), next(iter(namespaces), None), call)
                return UNKNOWN
        layout, has_keys = _layout(registrar, callee, call), _has_keys(registrar, call)
        for cls in options(subject) or [UNKNOWN]:
            for name in _names(registry, registrar, cls, call):
                for each in namespaces or [None]:
                    facts = has_keys, registrar.effect == "constant"
                    self._add(Sighting(registry, call, name, cls, layout, each, *facts))
        return None if registry in ("torch", "litdata") else subject

    def _adopt(
        self, registry: Registry, library: Value, namespace: str | None, call: CallSite
    ) -> None:
        """`register_from(library, *classes)`."""
        if not isinstance(library, str) or library not in ADOPTED:
            return
        named = [cls for argument in possible(call.args[1:]) for cls in options(argument)]
        for cls in named or [None]:
            self._add(
                Sighting(registry, call, None, cls, namespace=namespace, adopts=ADOPTED[library])
            )

    def _add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        if isinstance(sighting.name, str) and len(self.sightings) < _MOST_REWARDS:
            sighting.call.frame.machine.spend_steps(-_STEPS_FOR_A_NAME)

    def _withdraw(self, cls: Value, namespace: Value, call: CallSite) -> None:
        """Takes back a registration, if the same import made it. Any other may come later."""
        start = call.frame.start
        if isinstance(cls, Class) and start.is_import:
            gone = ("native", cls, namespace, start)
            self.sightings = [
                sighting
                for sighting in self.sightings
                if (sighting.registry, sighting.cls, sighting.namespace, sighting.call.frame.start)
                != gone
            ]


def workspace_selection(codebase: Codebase) -> search.Selection:
    return codebase.once(search.select)


def _is_selected(codebase: Codebase, path: Path) -> bool:
    return path in workspace_selection(codebase).paths


def _helpers_spelled_in(codebase: Codebase, path: Path) -> search.Words:
    """A summary depends on these alone, so a new helper elsewhere does not make it stale."""
    return codebase.once(_helpers_of, path)


def _helpers_of(codebase: Codebase, path: Path) -> search.Words:
    return codebase.source(path).derived(_spelled, workspace_selection(codebase).helpers)


def _spelled(source: PythonFile, helpers: search.Words) -> search.Words:
    return helpers & words_of(source.data)


class _NodeWords:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self.calls_a_registrar = search.calls_a_registrar(text)
        self.spelled = words_of(text)

    @cached_property
    def in_use(self) -> set[bytes]:
        return search.words_in_use(self._text)


def _words_by_node(source: PythonFile) -> dict[Statement, _NodeWords]:
    return {}


def _layout(registrar: Registrar, callee: External | Function, call: CallSite) -> Layout:
    if call.get(None, "from_dumpable_context", "**") is not None and not registrar.separator:
        return "custom"
    has_own_hooks = callee.dotted.endswith("_as_pytree_node") and call.get(2, "unflatten_fn")
    return "json" if has_own_hooks else registrar.layout


def _has_keys(registrar: Registrar, call: CallSite) -> bool | None:
    unseen = UNKNOWN if "**" in call.keywords else None
    given = call.get(None, "flatten_with_keys_fn", default=unseen)
    if registrar.keys or given is None:
        return registrar.keys
    return True if isinstance(given, Function | Partial) else None


def _names(registry: Registry, registrar: Registrar, cls: Value, call: CallSite) -> list[Value]:
    unseen = UNKNOWN if "**" in call.keywords and REGISTRIES[registry].node_function else None
    stated = call.get(None, REGISTRIES[registry].name_keyword, default=unseen)
    names: list[Value] = []
    for name in options(stated) or [UNKNOWN]:
        if name is None and registrar.separator:
            names += options(_default_name(cls, registrar.separator, call)) or [UNKNOWN]
        else:
            names.append(as_text(name, "builtins.str"))
    return [name if isinstance(name, str | None) else UNKNOWN for name in names]


def _default_name(cls: Value, separator: str, call: CallSite) -> Value:
    def join(module: Value, qualname: Value) -> Value:
        is_known = isinstance(module, str) and isinstance(qualname, str)
        return f"{module}{separator}{qualname}" if is_known else UNKNOWN

    machine = call.frame.machine
    parts = (attributes.attribute(cls, name, machine) for name in ("__module__", "__qualname__"))
    return lift(join, *parts)
