import random

import pytest
from lsprotocol import types as lsp

from tests.lsp.client import position
from treespec_lsp.lsp.protocol import positions
from treespec_lsp.lsp.protocol.positions import ENCODINGS, Positions


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("alphabet", ["ab\n\r\f", "aé日😀\u2028\u0085\f\r\n", "aé😀"])
def test_offsets_and_positions_match_a_plain_count(encoding, alphabet):
    choose = random.Random(0)
    text = "".join(choose.choices(alphabet, k=5000))
    converter = Positions(text, encoding)
    for offset in [0, 1023, 1024, 4096, len(text), *choose.sample(range(len(text)), 50)]:
        if text[offset - 1 : offset + 1] != "\r\n":
            expected = lsp.Position(**position(text, offset, encoding))
            assert (converter.position(offset), converter.offset(expected)) == (expected, offset)


@pytest.mark.parametrize(
    ("text", "line", "character", "offset"),
    [
        ("abc", 0, 99, 3),
        ("aé", 0, 99, 2),
        ("ab\r\ncd", 0, 99, 2),
        ("ab\ncd", 7, 0, 5),
        ("é\ncd", 7, 1, 4),
        ("a😀b", 0, 2, 1),
        ("a\ud800b", 0, 2, 2),
        ("", 0, 0, 0),
    ],
)
def test_a_position_that_is_no_place_is_clamped(text, line, character, offset):
    assert Positions(text, "utf-16").offset(lsp.Position(line, character)) == offset


def test_the_end_of_a_one_line_file_is_on_that_line():
    assert Positions("a😀", "utf-16").position(2) == lsp.Position(0, 3)


def test_a_conversion_on_a_huge_line_reads_little_of_it(monkeypatch):
    converter, lengths, measure = Positions("😀" * 1_000_000, "utf-16"), [], Positions._length
    monkeypatch.setattr(
        Positions, "_length", lambda self, text: lengths.append(len(text)) or measure(self, text)
    )
    assert converter.offset(converter.position(999_999)) == 999_999
    assert 0 < sum(lengths) < 25 * positions._BLOCK


def test_edits_past_the_end_and_below_odd_separators_land_right(client, project):
    uri = client.open(project / "a.json", '["a\u2028b\u0085\f",\n"cd"]')
    beyond = {"start": {"line": 1, "character": 2}, "end": {"line": 1, "character": 99}}
    client.change(uri, "", [{"range": beyond, "text": '"'}])
    client.change(uri, "", [])
    assert client.request("test/text", {"uri": uri}) == '["a\u2028b\u0085\f",\n"c"'
