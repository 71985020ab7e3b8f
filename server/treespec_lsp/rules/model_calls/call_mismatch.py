"""The check of `call-mismatch`: the arguments and their containers."""

import ast
import difflib
from collections.abc import Iterator, Sequence

from treespec_core._internal import LEAF, UnresolvedRecord, UnresolvedTuple, count, quote
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.leaves import Constant
from treespec_lsp.contract.model import Contract
from treespec_lsp.model_calls.classes import exact_class, fields_given
from treespec_lsp.model_calls.library_calls import LOADS
from treespec_lsp.model_calls.script import Placed, Script
from treespec_lsp.model_calls.values import Entries, Instance, Items, Loaded, Part, Scalar, Tensor
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.rules.model_calls.call_leaves import GivenLeaf, describe, leaf_faults
from treespec_lsp.rules.model_calls.records import CALL_MISMATCH
from treespec_lsp.text.lines import Span

_MOST_LISTED = 8
_DEEPEST = 100


def check(script: Script) -> Iterator[Finding]:
    calls = script.scopes.calls if script.calls_of(*LOADS) else []
    calls = [it for it in calls if isinstance(script.values.value(it.func), Loaded)]
    for call in script.checked(calls):
        loaded = script.values.value(call.func)
        assert isinstance(loaded, Loaded)
        model = script.model_of(loaded) if loaded.is_module else None
        if model and (inputs := model.inputs):
            yield from _CallCheck(script, call, loaded, inputs).findings()


class _CallCheck:
    """One call. An AOTInductor package compares only the keywords, and then takes the leaves."""

    def __init__(self, script: Script, call: ast.Call, loaded: Loaded, inputs: Contract) -> None:
        assert inputs.call is not None
        self._script, self._call, self._loaded, self._inputs = script, call, loaded, inputs
        self._positional = inputs.extents.children(inputs.call.args)
        self._names = list(inputs.call.positional_names or ())
        keywords = inputs.extents.children(inputs.call.kwargs)
        self._keywords = dict(zip(inputs.nodes[inputs.call.kwargs].context, keywords, strict=True))
        self._leaves: list[GivenLeaf] = []
        self._wrong_orders: list[Finding] = []

    def findings(self) -> Iterator[Finding]:
        positional, keywords = self._script.values.arguments(self._call)
        yield from self._arguments(positional, keywords)
        pairs = list(zip(self._positional, positional or (), strict=False))
        if len(positional or ()) != len(self._positional):
            pairs = []  # There is no telling which is which.
        given = keywords.parts if keywords else {}
        pairs += [(index, given[name]) for name, index in self._keywords.items() if name in given]
        for index, part in pairs:
            found = list(self._compare(index, part, [part.node]))
            yield from () if self._loaded.is_compiled else found
        yield from self._wrong_orders
        checks_dtype = not (self._loaded.is_cast or "autocast" in self._script.scopes.words)
        for nodes, message, hint in leaf_faults(self._inputs, self._leaves, checks_dtype):
            yield self._finding(nodes, message, hint)

    def _arguments(
        self, positional: Sequence[Part] | None, keywords: Entries | None
    ) -> Iterator[Finding]:
        missing = [it for it in self._keywords if keywords and it not in keywords.parts]
        absent = 0 if positional is None else max(len(self._positional) - len(positional), 0)
        for name, key in keywords.key_nodes.items() if keywords else ():
            if name in self._keywords:
                continue
            if name in self._names:
                absent -= 1
                hint = "pass it by position, as the example call did"
                fixes = self._drop_keyword(key, self._names.index(str(name)))
                yield self._finding([key], f"{name!r} is positional in this model", hint, fixes)
            elif meant := _closest(name, missing):
                missing.remove(meant)
                message, fixes = f"the model has no keyword {name!r}", self._rename(key, meant)
                yield self._finding([key], message, f"did you mean {meant!r}?", fixes)
            else:
                absent -= not self._names  # It may be a positional one, whose name is not stored.
                takes = _listed(list(self._keywords)) or "none"
                hint = f"remove it; the model has only the keywords of its example call: {takes}"
                yield self._finding([key], f"the model has no keyword {name!r}", hint)
        extra = positional[len(self._positional) :] if positional else ()
        if extra and len(extra) <= len(missing):
            name, fixes = missing[0], []
            node = extra[0].node
            if len(missing) == 1 and self._call.args and node is self._call.args[-1]:
                start = self._script.span(node).start
                if (
                    self._script.document.text[:start].rstrip()[-1:] == ","
                    or len(positional or ()) == 1
                ):
                    fixes = [Fix(f"Pass it as {name}=", Span(start, start), f"{name}=")]
            message = f"{_listed(missing)} can only be passed by keyword"
            written = ", ".join(f"`{it}=`" for it in missing[:_MOST_LISTED])
            yield self._finding([node], message, f"write {written}, as the example call did", fixes)
            return
        if missing:
            message = f"the call lacks the keyword{'s' * (len(missing) > 1)} {_listed(missing)}"
            yield self._finding([], message, "pass every keyword of the example call")
        if (extra or absent > 0) and not self._loaded.is_compiled:
            takes = count(len(self._positional), "positional argument")
            message = f"the model takes {takes}, and gets {len(positional or ())}"
            listing = f"pass {', '.join(self._names) or 'as many'}, as the example call did"
            yield self._finding([it.node for it in extra[:1]], message, listing)

    def _compare(self, index: int, part: Part, nodes: list[Placed]) -> Iterator[Finding]:
        inputs, value = self._inputs, part.value
        node = inputs.nodes[index]
        if not isinstance(value, Items | Entries | Instance | Scalar | Tensor):
            return
        if len(nodes) > _DEEPEST:
            return
        children: list[tuple[int, Part]] = []
        indices = inputs.extents.children(index)
        if isinstance(value, Instance):
            cls = None if value.is_converted else exact_class(self._script, value)
            if cls is None or cls.kind not in ("dataclass", "namedtuple"):
                return
            known = self._script.types.registrations_of(cls)
            own = [it for it in known.found if it.registry == "torch"]
            is_unsure = "torch" in known.uncertain or any(it.is_name_computed for it in own)
            is_same = node.kind.type in [it.name for it in own]
            if node.kind.is_custom and not is_same and (is_unsure or not own):
                return
            if not is_same:
                yield self._wrong_type(index, nodes, f"a {cls.name}")
            elif isinstance(node.kind, UnresolvedRecord | UnresolvedTuple):
                given = fields_given(self._script, value, cls)
                fields = zip(indices, node.kind.names(node) or (), strict=False)
                children = [(child, given[name]) for child, name in fields if name in given]
                if isinstance(node.kind, UnresolvedRecord):
                    yield from self._absent_fields(index, given, nodes)
        elif isinstance(value, Scalar | Tensor):
            if node is LEAF:
                self._leaves.append(GivenLeaf(index, value, nodes))
            else:
                yield self._wrong_type(index, nodes, describe(value))
        elif node is LEAF or node.kind.is_custom or node.kind.label != value.type:
            # torch takes some plain containers for its own, such as a tuple for a `torch.Size`.
            if not any(str(it).startswith("torch.") for it in (node.kind.type, node.kind.label)):
                yield self._wrong_type(index, nodes, _with_article(value.type), part)
        elif isinstance(value, Items):
            if len(value.parts) == node.arity:
                children = list(zip(indices, value.parts, strict=True))
            else:
                message = f"{label(inputs, index)} has {count(len(value.parts), 'item')}"
                yield self._finding(nodes, f"{message}; the model takes {node.arity}", None)
        else:
            yield from self._keys(index, value, nodes)
            keys = zip(indices, node.context, strict=True)
            if not self._loaded.is_compiled or list(value.parts) == list(node.context):
                children = [(child, value.parts[key]) for child, key in keys if key in value.parts]
        for child, inner in children:
            yield from self._compare(child, inner, [*nodes, inner.node])

    def _absent_fields(
        self, index: int, given: dict[str, Part], nodes: list[Placed]
    ) -> Iterator[Finding]:
        """A field that was `None` at export is a part of its dataclass's node."""
        for name, stored in self._inputs.nodes[index].context.get("meta", {}).items():
            part = given.get(name)
            if stored is None and part and isinstance(part.value, Tensor | Items | Entries):
                message = f"{label(self._inputs, index)}.{name} is set, but was None at export"
                hint = "pass None, or export the model again with this field set"
                yield self._finding([*nodes, part.node], message, hint)

    def _keys(self, index: int, value: Entries, nodes: list[Placed]) -> Iterator[Finding]:
        keys, where = list(self._inputs.nodes[index].context), label(self._inputs, index)
        missing = [key for key in keys if key not in value.parts]
        unknown = [key for key in value.parts if key not in keys]
        for key in unknown:
            node, fixes, hint = value.key_nodes[key], [], f"its keys are {_listed(keys) or 'none'}"
            if meant := _closest(key, missing):
                missing.remove(meant)
                fixes, hint = self._rename(node, meant), f"did you mean {meant!r}?"
            message = f"the model has no key {_listed([key])} in {where}"
            yield self._finding([*nodes, node], message, hint, fixes)
        if missing:
            message = f"{where} lacks the key{'s' * (len(missing) > 1)} {_listed(missing)}"
            yield self._finding(nodes, message, "pass every key of the example call")
        elif not unknown and list(value.parts) != keys:
            # A module lets a dict's keys be in any order, but compares its values by position.
            # A compiled package silently takes the leaves in the order given.
            children = self._inputs.extents.children(index)
            shapes = dict(zip(keys, map(self._shape, children), strict=True))
            is_alike = [shapes[it] for it in value.parts] == list(shapes.values())
            if self._loaded.is_compiled or value.type != "dict" or not is_alike:
                message = f"the keys of {where} are in another order than at export"
                hint = f"write them as {_listed(keys)}"
                self._wrong_orders.append(self._finding(nodes, message, hint))

    def _shape(self, index: int) -> list[object]:
        nodes = self._inputs.nodes[index : self._inputs.extents.ends[index]]
        return [(it.kind, it.arity, it.kind.type is dict and set(it.context)) for it in nodes]

    def _wrong_type(
        self, index: int, nodes: list[Placed], given: str, part: Part | None = None
    ) -> Finding:
        inputs, fixes = self._inputs, []
        node = inputs.nodes[index]
        expected = _with_article(node.kind.label)
        if node is LEAF:
            leaf = inputs.leaf(inputs.extents.leaves_before[index])
            expected = str(leaf) if isinstance(leaf, Constant) else str(leaf) or "a single value"
        elif part and isinstance(part.node, ast.List | ast.Tuple) and self._script.holds(part.node):
            fixes = self._other_brackets(part.node) if node.kind.type in (list, tuple) else []
        message = f"{label(inputs, index)} is {given}; the model takes {expected}"
        return self._finding(nodes, message, f"pass {expected}, as the example call did", fixes)

    def _other_brackets(self, node: ast.List | ast.Tuple) -> list[Fix]:
        span = self._script.span(node)
        text = self._script.document.text[span.start : span.end]
        if node.elts and self._script.span(node.elts[0]).start == span.start:
            return []  # A tuple without brackets.
        if isinstance(node, ast.Tuple):
            return [Fix("Change to a list", span, f"[{text[1:-1]}]")]
        comma = "," * (len(node.elts) == 1 and not text[:-1].rstrip().endswith(","))
        return [Fix("Change to a tuple", span, f"({text[1:-1]}{comma})")]

    def _rename(self, node: ast.expr | ast.keyword, name: str) -> list[Fix]:
        title = f"Change to {quote(name)}"
        if not (self._script.holds(node) and name.isidentifier()):
            return []
        if isinstance(node, ast.keyword):
            return [Fix(title, self._script.name_span(node), name)]
        span = self._script.span(node)
        mark = self._script.document.text[span.start]
        return [Fix(title, span, f"{mark}{name}{mark}")] if mark in "'\"" else []

    def _drop_keyword(self, key: ast.expr | ast.keyword, position: int) -> list[Fix]:
        """Only for the argument that already stands in its position."""
        call = self._call
        is_next = call.keywords[:1] == [key] and position == len(call.args)
        if not is_next or any(isinstance(it, ast.Starred) for it in call.args):
            return []
        start = self._script.span(key).start
        end = self._script.document.text.index("=", start) + 1
        return [Fix("Pass it by position", Span(start, end), "")]

    def _finding(
        self, nodes: Sequence[Placed], message: str, hint: str | None, fixes: Sequence[Fix] = ()
    ) -> Finding:
        span = self._script.narrowest(self._call, *nodes)
        last = nodes[-1] if nodes else None
        if isinstance(last, ast.keyword) and span == self._script.span(last):
            span = self._script.name_span(last)
        return Finding(CALL_MISMATCH, span, message, hint, fixes)


def _closest(name: object, candidates: Sequence[object]) -> str | None:
    names = [each for each in candidates if isinstance(each, str)]
    return next(iter(difflib.get_close_matches(str(name), names, n=1)), None)


def _listed(keys: Sequence[object]) -> str:
    shown = [quote(it) if isinstance(it, str) else repr(it) for it in keys[:_MOST_LISTED]]
    return ", ".join(shown) + ", ..." * (len(keys) > _MOST_LISTED)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[:1] in 'AEIOaeio' else 'a'} {noun}"
