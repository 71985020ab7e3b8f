"""Picks the few files worth parsing by looking at their bytes.

A file matters when it spells one of a few seed words. The names that it defines with the help of
one (a decorator, a base class, an alias) are *carriers*, and a file that imports a carrier matters
too. A class counts only where it is built on, since most files that name one just use it. Words
are matched without regard to scope, which can only pick too many files.
"""

import ast
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from treespec_lsp.discovery import library_facts
from treespec_lsp.discovery.files import Node, Source

# A type gets a serialized name only where one of these is spelled. Registrations without a name,
# and those of jax and optree, are looked for only to explain why a name is unregistered.
_SEEDS = frozenset(
    b"""
    serialized_type_name treespec_core register_module_as_pytree_input_node exporter_dynamo
    register_dynamic_cache_export_support register_class_serialization
    """.split()
)
# Functions that call carriers soon take in a whole project. They are followed through this many
# modules in a row, and only while so few files are involved. Subclasses are followed without end.
_MOST_WRAPPERS = 3
_MOST_WRAPPING = 30
_LIKE_A_REGISTRAR = re.compile(rb"regist(?!\w*_(?:buffer|parameter|hook)\b)[\w.]*\(")
_LITERAL_ALL = re.compile(
    rb"""__all__ *= *[\[(](?:\s*["']\w+["'],?)*+\s*[\])] *\r?$""", re.MULTILINE
)
_OUTPUT_BASE = re.compile(rb"class \w+\([^)]*?(\w*Output\w*)")
# Where naming a class can set off a registration: among bases, as a decorator, in a statement of
# the module itself, before an alias, and before an attribute.
_CLASS_USE = re.compile(
    rb"\n(?:[ \t]*+(?:class \w+[(\[][^:]*|@.*|\w+ = [\w.]+\r?$)|(?!from |import |def |class )\w.*)",
    re.MULTILINE,
)
_ALIAS_OR_OWNER = re.compile(rb"(?<![A-Za-z0-9_])(_*[A-Z]\w*+)(?:\.| as )")
_PROSE = re.compile(rb'"""(?s:.*?)"""|^[ \t]*#.*', re.MULTILINE)
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ")
    for byte in range(256)
)
# Past this many words, splitting a file into its words beats searching for each.
_MANY_WORDS = 24


@dataclass
class Selection:
    """The files that may register something, and the names that may lead to a registration."""

    sources: list[Source] = field(default_factory=list)
    carriers: set[bytes] = field(default_factory=set)


def select(sources: Sequence[Source], *, with_outputs: bool = True) -> Selection:
    """The sources that register or import a carrier.

    Args:
        with_outputs: Whether subclassing an output class of transformers or the like counts.
    """
    known: dict[Source, set[bytes]] = {}
    arrivals = {
        source: words for source in sources if (words := _seeds_in(source.data, with_outputs))
    }
    class_uses = cache(lambda source: _class_uses(source.data))
    offered_classes: set[bytes] = set()
    for hops in itertools.count():
        if not arrivals:
            break
        offers: dict[bytes, set[bytes]] = {}
        classes: set[bytes] = set()
        with_wrappers = hops == 0 or (hops < _MOST_WRAPPERS and len(arrivals) <= _MOST_WRAPPING)
        for source, words in arrivals.items():
            before = known.get(source, set())
            known[source] = carriers_in(source, before | words, with_wrappers=with_wrappers)
            new = known[source] - before - _SEEDS
            classes.update(filter(_is_class_name, new - offered_classes))
            functions = {word for word in new if not _is_class_name(word)}
            if functions and (with_wrappers or source.path.stem == "__init__"):
                path = source.path.parent if source.path.stem == "__init__" else source.path
                offers.setdefault(path.stem.encode(errors="replace"), set()).update(functions)
        offered_classes |= classes
        arrivals = {}
        for source in sources if offers or classes else ():
            words = _imported(source, offers) if offers else set()
            if len(classes) > _MANY_WORDS or any(word in source.data for word in classes):
                words |= classes & class_uses(source)
            if words := words - known.get(source, set()):
                arrivals[source] = words
    chosen = [source for source in sources if source in known]
    return Selection(chosen, set().union(*known.values()))


def own_carriers(source: Source) -> set[bytes]:
    """The carriers that a file has without the help of any other."""
    seeds = _seeds_in(source.data)
    return carriers_in(source, seeds) if seeds else seeds


def carriers_in(source: Source, incoming: set[bytes], *, with_wrappers: bool = True) -> set[bytes]:
    """`incoming` and the module-level names of `source` that are defined in terms of them."""
    carriers = set(incoming)
    definitions = [
        (names, telling_words(text) if with_wrappers else _outline_words(statement, text))
        for statement in _flattened(source.tree.body if source.tree else [])
        if (names := _bound_names(statement)) and (text := source.text_of(statement))
    ]
    while reached := [
        names
        for names, words in definitions
        if not (names <= carriers or words.isdisjoint(carriers))
    ]:
        carriers.update(*reached)
    return carriers


def calls_a_registrar(text: bytes) -> bool:
    """Whether code calls something named like a registering function, torch.nn's aside."""
    return _LIKE_A_REGISTRAR.search(text) is not None


def telling_words(text: bytes) -> set[bytes]:
    """The words of `text`, less the classes that it merely mentions or makes instances of."""
    text = _PROSE.sub(b" ", text)
    return {word for word in words_of(text) if not _is_class_name(word)} | _class_uses(text)


def words_of(data: bytes) -> set[bytes]:
    return set(data.translate(_WORD_BYTES).split())


def has_word(source: Source, word: bytes) -> bool:
    return word in source.data and word in words_of(source.data)


def defines(source: Source, word: bytes) -> bool:
    """Whether the file seems to define a class of that name."""
    name = re.escape(word)
    pattern = rb"class\s+%b\b|\b%b\s*=\s*[\w.]*(?i:namedtuple|dataclass)\(" % (name, name)
    return word in source.data and re.search(pattern, source.data) is not None


def may_export(source: Source, name: str) -> bool:
    """Whether `import *` from the file may give `name`."""
    data, word = source.data, name.encode(errors="replace")
    if data.count(b"__all__") == 1 and (listed := _LITERAL_ALL.search(data, data.find(b"__all__"))):
        return word in words_of(listed[0])
    return b"import *" in data or b"globals()" in data or has_word(source, word)


def names_a_registry(source: Source) -> bool:
    """Whether the file can be the one that gives a type its serialized name."""
    return b"serialized_type_name" in source.data or b"treespec_core" in source.data


def hands_over(source: Source, word: bytes, carriers: set[bytes]) -> bool:
    """Whether the file seems to register the class or name `word`, and not merely to use it."""
    if not has_word(source, word):
        return False
    if names_a_registry(source):
        return True
    for statement in _flattened(source.tree.body if source.tree else []):
        if isinstance(statement, ast.For | ast.Expr | ast.FunctionDef):
            words = words_of(source.text_of(statement))
            is_about_it = word in words or not isinstance(statement, ast.FunctionDef)
            if is_about_it and not words.isdisjoint(carriers):
                return True
    return False


def _outline_words(statement: ast.stmt, text: bytes) -> set[bytes]:
    """The words that matter when calls inside functions do not: bases, and plain aliases."""
    if isinstance(statement, ast.ClassDef):
        header = [*statement.bases, *statement.keywords]
        return words_of(" ".join(map(ast.unparse, header)).encode())
    return words_of(text) if isinstance(statement, ast.ImportFrom) else set()


def _is_class_name(word: bytes) -> bool:
    return word.lstrip(b"_")[:1].isupper()


def _class_uses(text: bytes) -> set[bytes]:
    return words_of(b" ".join(_CLASS_USE.findall(b"\n" + text) + _ALIAS_OR_OWNER.findall(text)))


def _seeds_in(data: bytes, with_outputs: bool = False) -> set[bytes]:
    words = set(_SEEDS) if any(seed in data for seed in _SEEDS) else set()
    if (
        with_outputs
        and b"Output" in data
        and any(it.encode() in data for it in library_facts.OUTPUT_LIBRARIES)
    ):
        words.update(_OUTPUT_BASE.findall(data))
    return words


def _imported(source: Source, offers: dict[bytes, set[bytes]]) -> set[bytes]:
    """The offered names that `source` spells along with the module that offers them."""
    data = source.data
    if len(offers) > _MANY_WORDS:
        modules = words_of(data) & offers.keys()
    else:
        modules = {module for module in offers if module in data}
    if b"from ." in data:
        modules.update(
            offers.keys() & (part.encode(errors="replace") for part in source.path.parts)
        )
    offered: set[bytes] = set().union(*(offers[module] for module in modules))
    return offered if not offered or b"import *" in data else offered & words_of(data)


def _flattened(body: Sequence[ast.AST]) -> Iterable[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _flattened(list(ast.iter_child_nodes(node)))
        elif isinstance(node, ast.stmt):
            yield node


def _bound_names(statement: Node) -> set[bytes]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            names = [statement.name]
        case ast.Assign():
            names = [each.id for each in statement.targets if isinstance(each, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            names = [name]
        case ast.ImportFrom(module="treespec_core" | library_facts.CACHE_EXPORTER):
            names = [alias.asname or alias.name for alias in statement.names]
        case ast.Import() | ast.ImportFrom():
            names = [alias.asname for alias in statement.names if alias.asname]
        case _:
            names = []
    return {name.encode() for name in names if not name.startswith("__")}
