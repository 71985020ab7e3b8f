"""Text with a little structure, as Markdown or plain. What a file says is never markup."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from treespec_lsp.text.inert import inert

_WIDEST_PIECE = 300
# Beside the marks themselves, this breaks up what a renderer would take for an address.
_MARK = re.compile(r"[\\`*\[\]<>&~|$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.I)


class InlineCode(NamedTuple):
    text: str
    is_bold: bool = False


class CodeBlock(NamedTuple):
    lines: Sequence[str]
    language: str = "python"


Paragraph = Sequence[str | InlineCode]
Block = CodeBlock | Paragraph


def with_code(sentence: str) -> list[str | InlineCode]:
    """A sentence of ours, in which backticks stand around code."""
    parts = sentence.split("`")
    if len(parts) % 2 == 0:
        return [sentence]
    return [InlineCode(part) if number % 2 else part for number, part in enumerate(parts) if part]


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(
        _fenced(block) if isinstance(block, CodeBlock) else "".join(map(_inline, block))
        for block in blocks
    )


def as_plain_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(
        "\n".join(map(clipped, block.lines))
        if isinstance(block, CodeBlock)
        else "".join(clipped(part.text if isinstance(part, InlineCode) else part) for part in block)
        for block in blocks
    )


def clipped(text: str, width: int = _WIDEST_PIECE) -> str:
    """One harmless line of about `width` characters at most."""
    return inert(text if len(text) <= width else text[: width - 3] + "...")


def _inline(part: str | InlineCode) -> str:
    if isinstance(part, str):
        return _MARK.sub(r"\\\g<0>", clipped(part))
    text = clipped(part.text)
    fence, space = _fence(text, 1), " " if "`" in text or not text else ""
    code = f"{fence}{space}{text}{space}{fence}"
    return f"**{code}**" if part.is_bold else code


def _fenced(block: CodeBlock) -> str:
    text = "\n".join(map(clipped, block.lines))
    fence = _fence(text, 3)
    return f"{fence}{block.language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    """More backticks than `text` has in a row."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
