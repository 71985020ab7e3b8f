"""Picks the few files worth parsing, by the words in them. It can only pick too many.

A file is picked when it spells one of a few registering words. The names that it defines with one
(a decorator, a base class, an alias) are *helpers*, and a file that imports a helper is picked too.
A class counts only where it is built on, since most files that name one just use it. If a limit
keeps a file from being picked, `is_cut` says so.
"""

import itertools
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from treespec_lsp.pysource import words
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.words import as_bytes, words_of
from treespec_lsp.registrations.scan.library_facts import OUTPUT_LIBRARIES

Words = frozenset[bytes]

# A type gets a serialized name only where one of these is spelled. Registrations without a name,
# and operators, are looked for by the name of the class or operator in question.
_REGISTERING_WORDS = frozenset(
    b"""
    serialized_type_name register_module_as_pytree_input_node exporter_dynamo
    register_dynamic_cache_export_support register_class_serialization
    register_hf_batch_containers ensure_hf_batch_containers
    register_pytree_node_serialization register_namedtuple_serialization
    """.split()
)
# The engine needs no name to be given, so in a project that uses it, its functions count too.
_ENGINE_FUNCTION = re.compile(
    rb"register_(?:pytree_node(?:_class)?|node|dataclass|generic|namedtuple|object_graph|from)\b"
)
_ENGINE_DATACLASS = re.compile(
    rb"\.(?<!dataclasses\.)(?:make_)?dataclass\b"
    rb"|from (?!dataclasses )\S+ import (?:\*|(?:\([^)]*|.*)dataclass\b)"
)
# Functions that call helpers soon take in a whole project. They are followed through this many
# modules in a row, and only while so few files are involved.
_MOST_WRAPPERS = 5
_MOST_WRAPPING = 30
# If more files than this use a helper, skip them here; each is read when its class is looked up.
_MOST_USERS = 200
_LIKE_A_REGISTRAR = re.compile(
    rb"register(?!ed|\w*_(?:buffer|parameter|hook)\b)\w*(?:\(|$)|custom_op|triton_op|\.define\b|"
    rb"\bdefine\(|Library\b",
    re.MULTILINE,
)
_REGISTRAR_PARTS = (b"register", b"custom_op", b"triton_op", b"define", b"Library")
_DEFINITION = re.compile(rb"(?:async +)?(def|class) +([\w\x80-\xff]+)([^:]*)")
_BINDING = re.compile(rb"(?:\b(?:def|class|as) +|^[ \t]*(?=\w+ *(?::.*)?=[^=]))(\w+)", re.MULTILINE)
_IMPORT = re.compile(rb"\n[ \t]*+((?:from|import) (?:[^(\n\\]++|\\\s*+)*+(?:\([^)]*)?)")
_OUTPUT_BASE = re.compile(rb"class \w+\([^)]*?(\w*Output\w*)")
# Where naming a class can set off a registration: among bases, as a decorator, in a statement of
# the module itself, before an alias, and before an attribute.
_CLASS_USE = re.compile(
    rb"\n(?:[ \t]*+(?:class \w+[(\[](?:[^:#]++|#.*+)*+|@.*|\w+ = [\w.]+$)"
    rb"|(?!from |import |def |class )\w.*)",
    re.MULTILINE,
)
_ALIAS_OR_OWNER = re.compile(rb"(?<![A-Za-z0-9_])(_*[A-Z]\w*+)(?:\.| as )")
_EMPTY_CONTAINER = re.compile(rb"(\w+)[^=\n(]*= *(?:\[\]|\{\}|[\w.]*(?i:list|set|dict)\(\w*\))")
# Past this many words, splitting a file into its words beats searching for each.
_MANY_WORDS = 24


class Files(Protocol):
    """The files to pick from. See `Codebase`."""

    def scan(self, test: Callable[..., Any], *args: Hashable) -> dict[PythonFile, Any]: ...

    def scan_up_to(
        self, most: int, test: Callable[..., Any], *args: Hashable
    ) -> dict[PythonFile, Any] | None: ...


class Selection(NamedTuple):
    """The files that may register something, and the names that may lead to a registration.

    Attributes:
        has_too_many_users: The files that use some helper were left out.
        unfollowed: The files whose own functions were not made helpers, with the helpers they have.
    """

    paths: frozenset[Path]
    helpers: Words
    has_too_many_users: bool
    unfollowed: dict[PythonFile, Words]


def select(files: Files, *, with_outputs: bool = True) -> Selection:
    """The files that register or import a helper.

    Args:
        with_outputs: Whether subclassing an output class of transformers or the like counts.
    """
    known: dict[PythonFile, Words] = {}
    unfollowed: dict[PythonFile, Words] = {}
    uses_engine = bool(files.scan(spells, b"treespec_core"))
    arrivals: dict[PythonFile, Words] = files.scan(_registering_words_in, uses_engine)

    def admit(test: Callable[..., Words], *args: Hashable) -> bool:
        users = files.scan_up_to(_MOST_USERS, test, *args)
        for source, used in (users or {}).items():
            if new := used - known.get(source, frozenset()):
                arrivals[source] = arrivals.get(source, frozenset()) | new
        return users is not None

    # An output class is named by its path, so it is found even if its file is left out.
    if with_outputs:
        admit(_output_bases)
    offered_classes: set[bytes] = set()
    wrapping, has_all_users = 0, True
    for hops in itertools.count():
        if not arrivals:
            break
        offers: dict[bytes, Words] = {}
        classes: set[bytes] = set()
        wrapping += len(arrivals) if hops else 0
        with_wrappers = hops < _MOST_WRAPPERS and wrapping <= _MOST_WRAPPING
        for source, incoming in arrivals.items():
            before = known.get(source, frozenset())
            known[source] = source.derived(_helpers_in, before | incoming, with_wrappers)
            new = known[source] - before - (incoming if hops == 0 else _REGISTERING_WORDS)
            classes.update(filter(_is_class_name, new - offered_classes))
            if with_wrappers or source.path.stem == "__init__":
                _offer_functions(offers, source, new)
            if not with_wrappers:
                unfollowed[source] = known[source]
        offered_classes |= classes
        arrivals = {}
        if offers:
            has_all_users &= admit(_imported, frozenset(offers.items()))
        if classes:
            has_all_users &= admit(_built_on, frozenset(classes))
    paths, helpers = frozenset(file.path for file in known), frozenset().union(*known.values())
    return Selection(paths, helpers, not has_all_users, unfollowed)


def is_cut(selection: Selection, files: Files) -> bool:
    """Whether a limit has left out a file that would have been picked otherwise."""
    if selection.has_too_many_users:
        return True
    offers: dict[bytes, Words] = {}
    for source, helpers in selection.unfollowed.items():
        _offer_functions(offers, source, source.derived(_helpers_in, helpers, True) - helpers)
    users = files.scan(_imported, frozenset(offers.items())) if offers else {}
    return any(file.path not in selection.paths for file in users)


def _offer_functions(offers: dict[bytes, Words], source: PythonFile, helpers: Words) -> None:
    """Notes the functions among `helpers` under the last word of their module's name."""
    functions = frozenset(word for word in helpers if not _is_class_name(word))
    if functions:
        module = _module_word(source)
        offers[module] = offers.get(module, frozenset()) | functions


def own_helpers(source: PythonFile) -> Words:
    """The helpers that a file defines from the registering words in it, with no other file."""
    found = _registering_words_in(source, b"treespec_core" in source.data)
    return source.derived(_helpers_in, found, True) if found else found


def spells(source: PythonFile, text: bytes) -> bool:
    return text in source.data


def defines(source: PythonFile, word: bytes) -> bool:
    return words.defines_class(source.data, word)


def may_register(source: PythonFile, word: bytes) -> bool:
    """Whether the file has the word, and calls something named like a registering function."""
    return word in source.data and source.derived(_calls_a_registrar) and has_word(source, word)


def has_word(source: PythonFile, word: bytes) -> bool:
    return words.has_word(source.data, word)


def has_word_in_code(source: PythonFile, word: bytes) -> bool:
    return word in source.data and words.has_word(source.code, word)


def may_compose(source: PythonFile, module: bytes, word: bytes) -> bool:
    """Whether a string may be the start or the end of the path of the class `word` in `module`."""
    data = source.data
    start, end = re.escape(module), re.escape(word)
    # Each pattern begins with its fixed text, which is by far the quickest to search for.
    return bool(
        (module in data and re.search(rb"%b(?<=[\"']%b)[.:]?[\"'{%%]" % (start, start), data))
        or (word in data and re.search(rb"%b(?<=[.:]%b)[\"']" % (end, end), data))
    )


def names_a_registry(source: PythonFile) -> bool:
    """Whether the file can be the one that gives a type its serialized name."""
    return b"serialized_type_name" in source.data or b"treespec_core" in source.data


def seems_to_register(source: PythonFile, word: bytes, helpers: Words) -> bool:
    """Whether the file seems to register the class or name `word`, and not merely to use it."""
    if not has_word(source, word):
        return False
    if names_a_registry(source):
        return True
    for text in _statements(source):
        if not text.startswith((b"class ", b"from ", b"import ")):
            spelled = words_of(text)
            is_about_it = word in spelled or not _DEFINITION.search(text)
            if is_about_it and (not spelled.isdisjoint(helpers) or calls_a_registrar(text)):
                return True
    return False


def calls_a_registrar(text: bytes) -> bool:
    """Whether code calls something named like a registering function, torch.nn's aside."""
    is_likely = any(part in text for part in _REGISTRAR_PARTS) and _LIKE_A_REGISTRAR.search(text)
    return bool(is_likely and _LIKE_A_REGISTRAR.search(_code_of(text)))


def words_in_use(text: bytes) -> set[bytes]:
    """The words of `text`, less the classes that it merely mentions or makes instances of."""
    text = _code_of(text).replace(b"dataclasses.dataclass", b" ")
    return {word for word in words_of(text) if not _is_class_name(word)} | _class_uses(text)


def _calls_a_registrar(source: PythonFile) -> bool:
    return calls_a_registrar(source.data)


def _code_of(text: bytes) -> bytes:
    """The keyword stays also as a key of `**options`."""
    return words.code_of(text, b"serialized_type_name")


def _statements(source: PythonFile) -> list[bytes]:
    return list(words.top_level_statements(_code_of(source.data)))


def _helpers_in(source: PythonFile, incoming: Words, with_wrappers: bool) -> Words:
    """`incoming` and the module-level names of `source` that are defined in terms of them."""
    helpers, statements = set(incoming), _statements(source)
    definitions = [
        (names, words_in_use(text) if with_wrappers else _outline_words(text))
        for text in statements
        if (names := _bound_names(text))
    ]
    # A function may put classes in a list or dict, for other code to register what it finds there.
    queues = {found[1] for text in statements if (found := _EMPTY_CONTAINER.match(text))}
    if queues and with_wrappers:
        spelled = [(text, words_of(text)) for text in statements]
        queues &= set().union(*(each for _, each in spelled if each & incoming))
        helpers.update(*(_bound_names(text) - queues for text, each in spelled if each & queues))
    while reached := [
        names for names, used in definitions if not (names <= helpers or used.isdisjoint(helpers))
    ]:
        helpers.update(*reached)
    return frozenset(helpers)


def _outline_words(text: bytes) -> set[bytes]:
    """The words that matter when calls inside functions do not: bases, and plain aliases."""
    headers = [header for kind, _, header in _DEFINITION.findall(text) if kind == b"class"]
    return words_of(text if text.startswith(b"from ") else b" ".join(headers))


def _is_class_name(word: bytes) -> bool:
    return word.lstrip(b"_")[:1].isupper()


def _class_uses(text: bytes) -> set[bytes]:
    return words_of(b" ".join(_CLASS_USE.findall(b"\n" + text) + _ALIAS_OR_OWNER.findall(text)))


def _built_on(source: PythonFile, classes: Words) -> Words:
    if len(classes) <= _MANY_WORDS and not any(word in source.data for word in classes):
        return frozenset()
    return classes.intersection(source.derived(_used_classes).split())


def _used_classes(source: PythonFile) -> bytes:
    return b" ".join(word for word in _class_uses(source.data) if _is_class_name(word))


def _registering_words_in(source: PythonFile, with_engine: bool) -> Words:
    # Few files spell one at all, and only those are worth telling code from prose in.
    found = _spelled_registering_words(source.data, with_engine)
    return _spelled_registering_words(_code_of(source.data), with_engine) if found else found


def _spelled_registering_words(data: bytes, with_engine: bool) -> Words:
    found = {word for word in _REGISTERING_WORDS if word in data}
    if with_engine:
        found.update(_ENGINE_FUNCTION.findall(data))
        if b"dataclass" in data and _ENGINE_DATACLASS.search(data):
            found |= {b"dataclass", b"make_dataclass"}
    # What a library's exporter offers may register under any name.
    if b"exporter_dynamo" in found:
        found |= {b"register_pytree_node", b"_register_pytree_node"}
    return frozenset(found)


def _output_bases(source: PythonFile) -> Words:
    data = source.data
    is_likely = b"Output" in data and any(library.encode() in data for library in OUTPUT_LIBRARIES)
    return frozenset(_OUTPUT_BASE.findall(data) if is_likely else ())


def _module_word(source: PythonFile) -> bytes:
    return as_bytes((source.path.parent if source.path.stem == "__init__" else source.path).stem)


def _import_text(source: PythonFile) -> bytes:
    """The file's imports. A relative one may mean any package around the file."""
    text = b" ".join(_IMPORT.findall(b"\n" + source.data))
    return b" ".join([text, *map(as_bytes, source.path.parts if b". import" in text else ())])


def _imported(source: PythonFile, offers: frozenset[tuple[bytes, Words]]) -> Words:
    """The offered names that `source` spells along with the module that offers them."""
    data, imports = source.data, words_of(source.derived(_import_text))
    is_few = len(offers) <= _MANY_WORDS
    used = {
        module: names
        for module, names in offers
        if module in imports or (is_few and module + b"." in data)
    }
    offered: Words = frozenset().union(*used.values())
    if (
        used
        and b"import *" in data
        and any(module + b" import *" in data for module in (*used, b"."))
    ):
        return offered
    is_spelled = len(offered) > _MANY_WORDS or any(word in data for word in offered)
    return offered & words_of(data) if is_spelled else frozenset()


def _bound_names(statement: bytes) -> set[bytes]:
    """Of a block such as `try`, this takes every name that is bound at any depth."""
    definition = (_DEFINITION.search if statement[:1] == b"@" else _DEFINITION.match)(statement)
    names = [definition[2]] if definition else _BINDING.findall(statement)
    return {name for name in names if not name.startswith(b"__")}
