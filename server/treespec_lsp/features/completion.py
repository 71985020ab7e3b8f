"""Completes type names, keys and whole nodes, in the spec's dialect and the file's escaping.

What is being typed is usually broken JSON. So the place is judged from the punctuation before it,
which the reader has understood whatever follows.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from treespec_core._internal import BUILT_IN_NAMES, ENVELOPE_KEYS, NAMEDTUPLE, NODE_KEYS, Steps
from treespec_lsp.features import templates
from treespec_lsp.features.templates import Template
from treespec_lsp.rules.framework.named_types import registry_of
from treespec_lsp.rules.framework.records import references
from treespec_lsp.rules.framework.type_wording import description
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spots import spec_at
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes, TypeInfo

MOST_TYPES = 200

_REACH = 4096
_IN_STRING = r'[^"\s,\[\]{}\\]*'
_BEFORE = re.compile(rf'(?P<mark>[\[{{,:])\s*(?P<word>"{_IN_STRING}|[\w.]*)\Z')
_KEY_BEFORE = re.compile(r'"(\w+)"\s*\Z')
_REST_OF_STRING = re.compile(rf'{_IN_STRING}"?')
_REST_OF_WORD = re.compile(r"[\w.]*")
_NEXT = re.compile(r"\s*(.?)")
_BARELY_STARTED = re.compile(r"\s*+(?P<all>(?P<bracket>[\[{]?)\w*+[\]}]?)\s*+")
# The value of each key, and the word in it that is to be replaced.
_DEFAULTS = {
    "type": ("null", "null"),
    "namespace": ('""', None),
    "none_is_leaf": ("true", "true"),
    "root": ("null", "null"),
    "version": ("1", None),
}

Category = Literal["type", "key", "node"]


class Completion(NamedTuple):
    """`text` takes the place of `span`.

    Attributes:
        placeholder: The part of `text` to select afterwards.
        typed: Text in `span` that is no part of `label`, and must not filter it out.
    """

    category: Category
    label: str
    detail: str
    span: Span
    text: str
    placeholder: Span | None
    typed: str = ""


class Completions(NamedTuple):
    """`is_partial` asks for the list to be made again as more is typed."""

    items: list[Completion]
    is_partial: bool = False


def complete(specs: Sequence[LocatedSpec], offset: int, types: "KnownTypes | None") -> Completions:
    spec = spec_at(specs, offset)
    if spec is None or (inner := spec.embedding.from_file(offset)) is None:
        return Completions([])
    if spec.embedding.to_file(Span(inner, inner)).start != offset:
        return Completions([])  # The cursor is inside an escape.
    completer = _Completer(spec, inner, types)
    items = list(completer.items())
    return Completions(items, completer.is_partial)


class _Completer:
    def __init__(self, spec: LocatedSpec, offset: int, types: "KnownTypes | None") -> None:
        self.spec = spec
        self.types = types
        self.is_partial = False
        self.text = text = spec.embedding.text
        self.before = _BEFORE.search(text, max(offset - _REACH, 0), offset)
        start = self.before.start("word") if self.before else offset
        self.is_quoted = start < offset and text[start] == '"'
        self.typed = text[start + self.is_quoted : offset]
        rest = (_REST_OF_STRING if self.is_quoted else _REST_OF_WORD).match(text, offset)
        self.word = Span(start, rest.end() if rest else offset)
        following = _NEXT.match(text, self.word.end)
        self.next_character = following[1] if following else ""

    def items(self) -> Iterable[Completion]:
        top = self.spec.json.root
        if started := _BARELY_STARTED.fullmatch(self.text):
            span = Span(*started.span("all")) if started["all"] else self.word
            specs = (self._item("node", each, span) for each in templates.example_specs())
            return [each._replace(typed=started["bracket"]) for each in specs]
        if top is None or self.before is None:
            return ()
        found = _container_at(top, self.before.start("mark"))
        if found is None:
            return ()
        (steps, container), mark = found, self.before["mark"]
        if isinstance(container.data, list):
            is_root = not steps and mark == "," and len(container.data) <= 2
            is_child = steps[-1:] == ("children_spec",) and _is_node(steps[:-1])
            return self._snippets(self._nodes()) if is_root or is_child else ()
        if steps and not _is_node(steps):
            return ()
        if mark == ":":
            # Accepting a key leaves its `null` selected, to be replaced.
            typed = self.typed if self.typed == "null" else ""
            values = self._values(container, is_node=bool(steps))
            return [each._replace(typed=typed) for each in values]
        keys = list(self._keys(container, NODE_KEYS if steps else ENVELOPE_KEYS))
        if steps and mark == "{" and self.next_character == "}":
            # The editor has typed both braces already.
            return [*keys, *self._snippets(t._replace(text=t.text[1:-1]) for t in self._nodes())]
        return keys

    def _values(self, container: Value, *, is_node: bool) -> Iterable[Completion]:
        assert self.before is not None
        colon = self.before.start("mark")
        found = _KEY_BEFORE.search(self.text, max(colon - 100, 0), colon)
        key = found and found[1]
        if not is_node:
            return self._snippets(self._nodes()) if key == "root" else ()
        if key == "type":
            return self._type_names()
        is_named_here = self.spec.dialect == "torch" and container.data.get("type") == NAMEDTUPLE
        if key == "context" and is_named_here:
            return self._custom_names(of_namedtuples=True)
        if key in ("context", "children_spec") and not self.is_quoted:
            value, placeholder = self._default(key, container)
            return [self._item("node", Template(value, "", value, placeholder), self.word)]
        return ()

    def _type_names(self) -> Iterator[Completion]:
        for name in sorted(BUILT_IN_NAMES[self.spec.dialect]):
            yield self._name(name, "Built in.")
        yield from self._custom_names(of_namedtuples=False)
        if not self.is_quoted:
            yield self._item("type", Template("null", "A leaf.", "null"), self.word)

    def _custom_names(self, *, of_namedtuples: bool) -> Iterator[Completion]:
        for info in self._custom():
            if _is_namedtuple(info) == of_namedtuples:
                yield self._name(info.name, description(info))

    def _keys(self, container: Value, known: Sequence[str]) -> Iterator[Completion]:
        others = {
            item.key for item in container.items if (item.key_span or item).start != self.word.start
        }
        for key in (key for key in known if key not in others):
            if self.next_character == ":":
                yield self._name(key, "")._replace(category="key")
                continue
            value, placeholder = self._default(key, container)
            comma = "," if self.next_character == '"' else ""
            span = Span(self.word.start + self.is_quoted, self.word.end)
            text = f'"{key}": {value}{comma}'[self.is_quoted :]
            yield self._item("key", Template(key, "", text, placeholder), span)

    def _default(self, key: str, node: Value) -> tuple[str, str | None]:
        """The value to insert for a key, and the word in it that is to be replaced."""
        if key in _DEFAULTS:
            return _DEFAULTS[key]
        sample = self._sample_like(node.data)
        if key == "children_spec" and sample["context"] != node.data.get("context"):
            return "[]", None
        text = json.dumps(sample[key])
        return text, templates.SAMPLE_KEY if templates.SAMPLE_KEY in text else None

    def _sample_like(self, node: dict[str, Any]) -> dict[str, Any]:
        """A valid node of the same type, and if its type allows, with as many children."""
        name, children, dialect = node.get("type"), node.get("children_spec"), self.spec.dialect
        arity = len(children) if isinstance(children, list) else 1
        built_in = templates.stored_samples(dialect, arity).values()
        custom = (templates.custom_node(info, dialect) for info in self._custom())
        samples = chain(built_in, (json.loads(each.text) for each in custom if each))
        unknown: dict[str, Any] = {
            "context": "null" if dialect == "torch" else None,
            "children_spec": [],
        }
        return next((each for each in samples if each["type"] == name), unknown)

    def _nodes(self) -> Iterator[Template]:
        dialect = self.spec.dialect
        yield from templates.built_in_nodes(dialect, self.spec.envelope.options.none_is_leaf)
        yield from filter(None, (templates.custom_node(info, dialect) for info in self._custom()))

    def _custom(self) -> "list[TypeInfo]":
        """The project's types, and those from elsewhere that this spec uses already."""
        spec, types = self.spec, self.types
        if types is None:
            self.is_partial = True
            return []
        used = {each.name for _, each in references(spec, "type")}
        names = sorted(used.union(types.names(registry_of(spec), spec.namespace)))
        if len(names) > MOST_TYPES:
            self.is_partial = True
            names = [name for name in names if self.typed.lower() in name.lower()][:MOST_TYPES]
        infos = (types.lookup(name, registry_of(spec), spec.namespace) for name in names)
        return [info for info in infos if info.status != "unregistered"]

    def _snippets(self, nodes: Iterable[Template]) -> Iterator[Completion]:
        comma = "," if self.next_character == "{" else ""
        if self.is_quoted:
            return
        for template in nodes:
            yield self._item("node", template._replace(text=template.text + comma), self.word)

    def _name(self, name: str, detail: str) -> Completion:
        """A string value. A quote that is typed already stays, since editors filter on the rest."""
        start, end = self.word
        text = json.dumps(name)[self.is_quoted :]
        if self.is_quoted and end > start + 1 and self.text[end - 1] == '"':
            text, end = text[:-1], end - 1
        return self._item("type", Template(name, detail, text), Span(start + self.is_quoted, end))

    def _item(self, category: Category, template: Template, span: Span) -> Completion:
        embedding, placeholder = self.spec.embedding, None
        text = embedding.escape(template.text)
        if template.placeholder:
            start = text.rindex(template.placeholder)
            placeholder = Span(start, start + len(template.placeholder))
        label = template.label
        return Completion(
            category, label, template.detail, embedding.to_file(span), text, placeholder
        )


def _container_at(top: Value, mark: int) -> tuple[Steps, Value] | None:
    """The array or object whose own punctuation stands at `mark`, and the way to it."""
    steps: Steps = ()
    while (item := top.item_at(mark)) is not None and item.start <= mark:
        steps, top = (*steps, item.key), item
    return (
        (steps, top) if isinstance(top.data, list | dict) and top.start <= mark < top.end else None
    )


def _is_node(steps: Steps) -> bool:
    is_below_root = all(step == "children_spec" for step in steps[1::2])
    return len(steps) % 2 == 1 and steps[0] in (1, "root") and is_below_root


def _is_namedtuple(info: "TypeInfo") -> bool:
    return info.registration is not None and info.registration.layout == "namedtuple"
