"""Picks the few files worth parsing by looking at their bytes.

A file matters when it spells one of a few seed words. The names that it defines with the help of
one (a decorator, a base class, an alias) are *carriers*, and a file that imports a carrier matters
too. A class counts only where it is built on, since most files that name one just use it. Words
are matched without regard to scope, which can only pick too many files.

One name needs fewer still: the *holders*, which can give it its last word, and their importers.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from treespec_lsp.discovery import library_facts
from treespec_lsp.discovery.files import Source

# A type gets a serialized name only where one of these is spelled. Registrations without a name,
# and those of jax and optree, are looked for only to explain why a name is unregistered.
_SEEDS = frozenset(
    b"""
    serialized_type_name register_module_as_pytree_input_node exporter_dynamo
    register_dynamic_cache_export_support register_class_serialization
    register_hf_batch_containers ensure_hf_batch_containers
    """.split()
)
# The engine needs no name to be given, so in a project that uses it, its functions are seeds too.
_ENGINE_FUNCTION = re.compile(
    rb"register_(?:pytree_node(?:_class)?|node|dataclass|generic|namedtuple|object_graph)\b"
)
_ENGINE_DATACLASS = re.compile(
    rb"\.(?<!dataclasses\.)(?:make_)?dataclass\b"
    rb"|from (?!dataclasses )\S+ import (?:\*|(?:\([^)]*|.*)dataclass\b)"
)
# Functions that call carriers soon take in a whole project. They are followed through this many
# modules in a row, and only while so few files are involved.
_MOST_WRAPPERS = 5
_MOST_WRAPPING = 30
# Past this many users of carriers, as in a checkout of transformers, each waits for its own name.
_MOST_USERS = 200
_LIKE_A_REGISTRAR = re.compile(rb"register(?!ed|\w*_(?:buffer|parameter|hook)\b)\w*\(")
_STATEMENT_START = re.compile(rb"\n(?=[A-Za-z_@\x80-\xff])")
_DEFINITION = re.compile(rb"(?:async +)?(def|class) +([\w\x80-\xff]+)([^:]*)")
_BINDING = re.compile(rb"(?:\b(?:def|class|as) +|^[ \t]*(?=\w+ *(?::.*)?=[^=]))(\w+)", re.MULTILINE)
_IMPORT = re.compile(rb"\n[ \t]*+((?:from|import) (?:[^(\n\\]++|\\\s*+)*+(?:\([^)]*)?)")
_DOTTED = re.compile(rb"[\w.\x80-\xff]+")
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
_STRING_OR_COMMENT = re.compile(
    rb"""#.*|"(?:""(?:[^"\\]++|\\[\s\S]|"(?!""))*+""|(?:[^"\\\n]++|\\[\s\S])*+)"|"""
    rb"""'(?:''(?:[^'\\]++|\\[\s\S]|'(?!''))*+''|(?:[^'\\\n]++|\\[\s\S])*+)'"""
)
_AROUND_A_PART = re.compile(rb"""^["']+|["']+$|\{[\w.!()]*\}|%[sd]""")
_CLASS_NAME = re.compile(rb"class (\w+)")
_EMPTY_CONTAINER = re.compile(rb"(\w+)[^=\n(]*= *(?:\[\]|\{\}|[\w.]*(?i:list|set|dict)\(\w*\))")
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
    with_engine = any(b"treespec_core" in source.data for source in sources)
    arrivals = {source: words for source in sources if (words := _seeds_in(source, with_engine))}
    if with_outputs:
        _admit(arrivals, ((source, _output_bases(source)) for source in sources))
    class_uses = cache(lambda source: _class_uses(source.data))
    imports = cache(imported_words)
    offered_classes: set[bytes] = set()
    wrapping = 0
    for hops in itertools.count():
        if not arrivals:
            break
        offers: dict[bytes, set[bytes]] = {}
        classes: set[bytes] = set()
        wrapping += len(arrivals) if hops else 0
        with_wrappers = hops < _MOST_WRAPPERS and wrapping <= _MOST_WRAPPING
        for source, words in arrivals.items():
            before = known.get(source, set())
            known[source] = carriers_in(source, before | words, with_wrappers=with_wrappers)
            new = known[source] - before - (words if hops == 0 else _SEEDS)
            classes.update(filter(_is_class_name, new - offered_classes))
            functions = {word for word in new if not _is_class_name(word)}
            if functions and (with_wrappers or source.path.stem == "__init__"):
                offers.setdefault(_module_word(source), set()).update(functions)
        offered_classes |= classes
        users = (
            (source, _imported(source, offers, imports(source)) - known.get(source, set()))
            for source in (sources if offers else ())
        )
        heirs = (
            (source, (classes & class_uses(source)) - known.get(source, set()))
            for source in (sources if classes else ())
            if len(classes) > _MANY_WORDS or any(word in source.data for word in classes)
        )
        arrivals = {}
        _admit(arrivals, users)
        _admit(arrivals, heirs)
    chosen = [source for source in sources if source in known]
    return Selection(chosen, set().union(*known.values()))


def own_carriers(source: Source) -> set[bytes]:
    """The carriers that a file has without the help of any other."""
    seeds = _seeds_in(source, b"treespec_core" in source.data)
    return carriers_in(source, seeds) if seeds else seeds


def carriers_in(source: Source, incoming: set[bytes], *, with_wrappers: bool = True) -> set[bytes]:
    """`incoming` and the module-level names of `source` that are defined in terms of them."""
    carriers = set(incoming)
    statements = list(_statements(source))
    definitions = [
        (names, telling_words(text) if with_wrappers else _outline_words(text))
        for text in statements
        if (names := _bound_names(text))
    ]
    # A function may put classes in a list or dict, for other code to register what it finds there.
    queues = {found[1] for text in statements if (found := _EMPTY_CONTAINER.match(text))}
    if queues and with_wrappers:
        spelled = [(text, words_of(text)) for text in statements]
        queues &= set().union(*(words for _, words in spelled if words & incoming))
        carriers.update(*(_bound_names(text) - queues for text, words in spelled if words & queues))
    while reached := [
        names
        for names, words in definitions
        if not (names <= carriers or words.isdisjoint(carriers))
    ]:
        carriers.update(*reached)
    return carriers


def holders(sources: Sequence[Source], name: str, word: bytes) -> list[Source]:
    """The files that can give `word` to `name`: as a class, an import, or a part of a string."""
    stems = _stems(word)

    def has_class(text: bytes) -> bool:
        return not stems.isdisjoint(_folded(b" ".join(_CLASS_NAME.findall(text))).split())

    return [
        source
        for source in (sources if word else ())
        if _is_in_code(source, has_class)
        or (word in source.data and (defines(source, word) or word in imported_words(source)))
        or _spells_part_of(source, name, word)
    ]


def may_come_from(word: bytes, class_name: bytes) -> bool:
    """Whether `word` is the class's name in any case, perhaps with a prefix or a suffix."""
    return _folded(class_name) in _stems(word)


def may_compose(sources: Sequence[Source], module: str, word: str) -> bool:
    """Whether a string may be the start or the end of the path of the class `word` in `module`."""
    start, end = (re.escape(each.encode(errors="replace")) for each in (module, word))
    # Each pattern begins with its fixed text, which is by far the quickest to search for.
    starts = re.compile(rb"%b(?<=[\"']%b)[.:]?[\"'{%%]" % (start, start))
    ends = re.compile(rb"%b(?<=[.:]%b)[\"']" % (end, end))
    return any(starts.search(source.data) or ends.search(source.data) for source in sources)


def finds_classes_unaided(source: Source) -> bool:
    """Whether the file may get hold of a class without an import statement that leads to it."""
    return _is_in_code(source, lambda text: b"__subclasses__" in text or b"importlib" in text)


def with_importers(start: Sequence[Source], sources: Sequence[Source]) -> set[Source]:
    """`start` and the files that seem to import one of them, through any number of others."""
    paths = set(map(_dotted_ending, sources))
    importers: dict[bytes, list[Source]] = {}
    for source in sources:
        # `shop.models` means the module of that path, if there is one, and not any `models`.
        for dotted in set(_DOTTED.findall(_import_text(source))):
            parts = dotted.split(b".")
            for pair in itertools.pairwise([b"", *parts]):
                key = b".".join(pair) if b".".join(pair) in paths else pair[1]
                importers.setdefault(key, []).append(source)
    found, pending = set(start), list(start)
    while pending:
        source = pending.pop()
        keys = _module_word(source), _dotted_ending(source)
        new = {each for key in keys for each in importers.pop(key, ())} - found
        found |= new
        pending += new
    return found


def imported_words(source: Source) -> set[bytes]:
    return words_of(_import_text(source))


def calls_a_registrar(text: bytes) -> bool:
    """Whether code calls something named like a registering function, torch.nn's aside."""
    return b"register" in text and _LIKE_A_REGISTRAR.search(code_of(text)) is not None


def telling_words(text: bytes) -> set[bytes]:
    """The words of `text`, less the classes that it merely mentions or makes instances of."""
    text = code_of(text).replace(b"dataclasses.dataclass", b" ")
    return {word for word in words_of(text) if not _is_class_name(word)} | _class_uses(text)


def code_of(text: bytes) -> bytes:
    """`text` without its comments and strings, but for the keyword as a key of `**options`."""

    def blank(found: re.Match[bytes]) -> bytes:
        return found[0] if found[0][1:-1] == b"serialized_type_name" else b" "

    return _STRING_OR_COMMENT.sub(blank, text.replace(b"\r", b"\n"))


def words_of(data: bytes) -> set[bytes]:
    return set(data.translate(_WORD_BYTES).split())


def has_word(source: Source, word: bytes) -> bool:
    return word in source.data and word in words_of(source.data)


def defines(source: Source, word: bytes) -> bool:
    """Whether the file seems to define a class of that name."""
    name = re.escape(word)
    pattern = rb"class\s+%b\b|\b%b\s*=\s*[\w.]*(?i:namedtuple|dataclass)\(" % (name, name)
    return word in source.data and _is_in_code(source, re.compile(pattern).search)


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
    for text in _statements(source):
        if not text.startswith((b"class ", b"from ", b"import ")):
            words = words_of(text)
            if (word in words or not _DEFINITION.search(text)) and not words.isdisjoint(carriers):
                return True
    return False


def _is_in_code(source: Source, test: Callable[[bytes], object]) -> bool:
    """Few files pass a test at all, and only those are worth telling code from prose in."""
    return bool(test(source.data) and test(code_of(source.data)))


def _spells_part_of(source: Source, name: str, word: bytes) -> bool:
    """Whether a string in the file holds `word` with nothing around it that `name` lacks."""
    found = _STRING_OR_COMMENT.findall(source.data) if word in source.data else ()
    parts = (part for it in found if word in it for part in _AROUND_A_PART.split(it))
    return any(word in part and part in name.encode(errors="replace") for part in parts)


def _folded(word: bytes) -> bytes:
    return word.replace(b"_", b"").lower()


def _stems(word: bytes) -> set[bytes]:
    word = _folded(word)[:200]
    return {word}.union(*((word[:size], word[-size:]) for size in range(3, len(word))))


def _admit(arrivals: dict[Source, set[bytes]], uses: Iterator[tuple[Source, set[bytes]]]) -> None:
    """Adds the files that use something, unless they are too many to follow."""
    found = list(itertools.islice((use for use in uses if use[1]), _MOST_USERS + 1))
    for source, words in found if len(found) <= _MOST_USERS else ():
        arrivals.setdefault(source, set()).update(words)


def _outline_words(text: bytes) -> set[bytes]:
    """The words that matter when calls inside functions do not: bases, and plain aliases."""
    headers = [header for kind, _, header in _DEFINITION.findall(text) if kind == b"class"]
    return words_of(text if text.startswith(b"from ") else b" ".join(headers))


def _is_class_name(word: bytes) -> bool:
    return word.lstrip(b"_")[:1].isupper()


def _class_uses(text: bytes) -> set[bytes]:
    return words_of(b" ".join(_CLASS_USE.findall(b"\n" + text) + _ALIAS_OR_OWNER.findall(text)))


def _seeds_in(source: Source, with_engine: bool) -> set[bytes]:
    # Few files spell a seed at all, and only those are worth telling code from prose in.
    found = _spelled_seeds(source.data, with_engine)
    return _spelled_seeds(code_of(source.data), with_engine) if found else found


def _spelled_seeds(data: bytes, with_engine: bool) -> set[bytes]:
    words = {seed for seed in _SEEDS if seed in data}
    if with_engine:
        words.update(_ENGINE_FUNCTION.findall(data))
        if b"dataclass" in data and _ENGINE_DATACLASS.search(data):
            words |= {b"dataclass", b"make_dataclass"}
    # What a library's exporter offers may register under any name.
    if b"exporter_dynamo" in words:
        words |= {b"register_pytree_node", b"_register_pytree_node"}
    return words


def _output_bases(source: Source) -> set[bytes]:
    data = source.data
    if b"Output" in data and any(it.encode() in data for it in library_facts.OUTPUT_LIBRARIES):
        return set(_OUTPUT_BASE.findall(data))
    return set()


def _module_word(source: Source) -> bytes:
    path = source.path.parent if source.path.stem == "__init__" else source.path
    return path.stem.encode(errors="replace")


def _dotted_ending(source: Source) -> bytes:
    folder = source.path.parent.parent if source.path.stem == "__init__" else source.path.parent
    return folder.name.encode(errors="replace") + b"." + _module_word(source)


def _import_text(source: Source) -> bytes:
    """The file's imports. A relative one may mean any package around the file."""
    text = b" ".join(_IMPORT.findall(b"\n" + source.data.replace(b"\r", b"\n")))
    around = source.path.parts if b". import" in text else ()
    return b" ".join([text, *(part.encode(errors="replace") for part in around)])


def _imported(source: Source, offers: dict[bytes, set[bytes]], imports: set[bytes]) -> set[bytes]:
    """The offered names that `source` spells along with the module that offers them."""
    data, modules = source.data, offers.keys() & imports
    if len(offers) <= _MANY_WORDS:
        modules.update(module for module in offers if module + b"." in data)
    offered: set[bytes] = set().union(*(offers[module] for module in modules))
    if b"import *" in data and any(it + b" import *" in data for it in (*modules, b".")):
        return offered
    is_spelled = len(offered) > _MANY_WORDS or any(word in data for word in offered)
    return offered & words_of(data) if is_spelled else set()


def _statements(source: Source) -> Iterator[bytes]:
    """The text of each top-level statement with its decorators, told without parsing."""
    lines, depth = [], 0
    for text in _STATEMENT_START.split(code_of(source.data)):
        lines.append(text)
        depth += sum(map(text.count, b"([{")) - sum(map(text.count, b")]}"))
        if depth <= 0 and not text.startswith(b"@"):
            yield b"\n".join(lines)
            lines, depth = [], 0
    yield b"\n".join(lines)


def _bound_names(statement: bytes) -> set[bytes]:
    """Of a block such as `try`, this takes every name that is bound at any depth."""
    definition = (_DEFINITION.search if statement[:1] == b"@" else _DEFINITION.match)(statement)
    names = [definition[2]] if definition else _BINDING.findall(statement)
    return {name for name in names if not name.startswith(b"__")}
