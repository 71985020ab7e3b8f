"""A long day of editing, against a real server process, in each position encoding."""

import re

import pytest

from tests.lsp import probe
from tests.lsp.client import PULLING, Client
from tests.lsp.soak import soak

EDITS = 10_000
WARM_UP = 2_000
MOST_GROWTH_KILOBYTES = 3_000


def resident_kilobytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.findall(r"VmRSS:\s*(\d+) kB", status.read())[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_the_server_keeps_in_step_and_its_memory_stays_flat(tmp_path, encoding):
    client = Client.spawn(probe.COMMAND)
    try:
        client.initialize(tmp_path, capabilities=PULLING, encoding=encoding)
        sizes = [
            resident_kilobytes(client.process)
            for number in soak(client, tmp_path, EDITS, seed=encoding)
            if number in (WARM_UP, EDITS - 1)
        ]
        print(sizes)
        assert sizes[1] - sizes[0] < MOST_GROWTH_KILOBYTES
    finally:
        client.close()
