import random

import pytest

from tests.fuzz.targets import TARGETS

TOKENS = [
    *(bytes([each]) for each in b"[]{}(),:\"'\\*<\n\0\xff"),
    b"null",
    b"-1",
    b"[]",
    b"\\ud83d",
]


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, source = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        piece = chance.choice([b"", chance.choice(TOKENS), data[source : source + 12]])
        data[start : start + chance.choice([0, len(piece), 1, 6])] = piece
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_breaks_no_reader(name):
    run, seeds = TARGETS[name]
    chance = random.Random(name)

    assert seeds
    for data in [*seeds, *(mutated(chance.choice(seeds), chance) for _ in range(250))]:
        run(data)
