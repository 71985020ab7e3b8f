import random
import re

import pytest

from treespec_lsp.text.lines import LineIndex


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_counting_from_the_start(seed):
    chance = random.Random(seed)
    pieces = ["\r\n", "\n", "\r", "x", "\u2028\x85\x0c", "é😀", "y" * 700]
    # A CRLF across the edge of a block is one line ending.
    text = "x" * (4095 - seed % 3) + "\r\n" + "".join(chance.choices(pieces, k=150))
    breaks = list(re.finditer(r"\r\n|\r|\n", text))
    starts = [0, *(each.end() for each in breaks)]
    ends = [*(each.start() for each in breaks), len(text)]
    index = LineIndex(text)

    assert [index.line_span(line) for line in range(len(starts))] == list(
        zip(starts, ends, strict=True)
    )
    assert index.line_span(len(starts) + 5) == (len(text), len(text))
    for line, (start, end) in enumerate(zip(starts, ends, strict=True)):
        assert {index.locate(at) for at in (start, (start + end) // 2, end)} == {(line, start)}


@pytest.mark.parametrize("length", [0, 4095, 4096, 8192])
def test_the_end_of_one_line_is_on_that_line(length):
    assert LineIndex("x" * length).locate(length) == (0, 0)
