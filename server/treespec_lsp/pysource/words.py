"""Quick questions about Python code that need no parsing. The code is UTF-8 with LF endings."""

import re
from collections.abc import Iterator

_STRING_OR_COMMENT = re.compile(
    rb"""#.*|"(?:""(?:[^"\\]++|\\[\s\S]|"(?!""))*+""|(?:[^"\\\n]++|\\[\s\S])*+)"|"""
    rb"""'(?:''(?:[^'\\]++|\\[\s\S]|'(?!''))*+''|(?:[^'\\\n]++|\\[\s\S])*+)'"""
)
_STATEMENT_START = re.compile(rb"\n(?=[A-Za-z_@\x80-\xff])")
_LITERAL_ALL = re.compile(rb"""^__all__ *= *[\[(](?:\s*["']\w+["'],?)*+\s*[\])] *$""", re.MULTILINE)
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ")
    for byte in range(256)
)


def as_bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def words_of(data: bytes) -> set[bytes]:
    return set(data.translate(_WORD_BYTES).split())


def has_word(data: bytes, word: bytes) -> bool:
    return word in data and word in words_of(data)


def code_of(data: bytes, kept_string: bytes | None = None) -> bytes:
    """`data` without its comments and strings, but for strings that hold just `kept_string`."""
    if kept_string is None or kept_string not in data:
        return _STRING_OR_COMMENT.sub(b" ", data)
    return _STRING_OR_COMMENT.sub(
        lambda found: found[0] if found[0][1:-1] == kept_string else b" ", data
    )


def without_comments(data: bytes) -> bytes:
    if b"#" not in data:
        return data
    return _STRING_OR_COMMENT.sub(lambda found: b"" if found[0][0] == ord("#") else found[0], data)


def top_level_statements(code: bytes) -> Iterator[bytes]:
    """Each statement with its decorators. `code` is what `code_of` gives."""
    lines, depth = [], 0
    for text in _STATEMENT_START.split(code):
        lines.append(text)
        depth += sum(map(text.count, b"([{")) - sum(map(text.count, b")]}"))
        if depth <= 0 and not text.startswith(b"@"):
            yield b"\n".join(lines)
            lines, depth = [], 0
    yield b"\n".join(lines)


def defines_class(data: bytes, word: bytes) -> bool:
    """Whether the code seems to define a class of that name."""
    if word not in data:
        return False
    name = re.escape(word)
    pattern = re.compile(
        rb"class\s+%b\b|%b(?<!\w%b)\s*=\s*[\w.]*(?i:namedtuple|dataclass)\(" % (name, name, name)
    )
    return bool(pattern.search(data) and pattern.search(code_of(data)))


def may_export(data: bytes, name: str) -> bool:
    """Whether `import *` from this code may give `name`."""
    word = as_bytes(name)
    if data.count(b"__all__") > 1:
        data = without_comments(data)
    if data.count(b"__all__") == 1 and (listed := _LITERAL_ALL.search(data, data.find(b"__all__"))):
        return word in words_of(listed[0])
    return b"import *" in data or b"globals()" in data or has_word(data, word)
