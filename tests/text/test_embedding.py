import json
import random

import pytest

from treespec_lsp.text.embedding import Embedding, Literal, Piece
from treespec_lsp.text.json_reader import read_json
from treespec_lsp.text.lines import Span


@pytest.mark.parametrize("seed", range(30))
def test_every_range_maps_exactly_through_nested_strings(seed):
    chance = random.Random(seed)
    text = file = "".join(chance.choices('ab"\\\n\té😀\u2028/', k=12))
    depth = 1 + seed % 3
    for _ in range(depth):
        file = json.dumps(["é", file], ensure_ascii=chance.random() < 0.5)
    embedding = Embedding(file)
    for _ in range(depth):
        embedding = read_json(embedding.text).root.get(1).literal(embedding)

    def unescaped(raw):
        for _ in range(depth):
            raw = json.loads(f'"{raw}"')
        return raw

    assert embedding.text == text
    assert unescaped(embedding.escape(text)) == text
    for start in range(len(text)):
        for end in range(start + 1, len(text) + 1):
            assert unescaped(file[slice(*embedding.to_file(Span(start, end)))]) == text[start:end]
        place = range(*embedding.to_file(Span(start, start + 1)))
        assert {embedding.from_file(offset) for offset in place} == {start}
    assert embedding.from_file(0) is None


def test_a_range_at_the_seam_of_two_literals_keeps_to_its_own():
    file = "(ab) (cd)"
    joined = Literal(Embedding(file), [Piece(1, 3, None), Piece(6, 8, None)])

    marked = [file[slice(*joined.to_file(Span(*span)))] for span in [(0, 2), (2, 4), (1, 3)]]

    assert joined.text == "abcd"
    assert marked == ["ab", "cd", "b) (c"]
