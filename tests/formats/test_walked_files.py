"""Files that nobody named: which are reported, and what the others cost."""

import json
import os
import tracemalloc
from unittest import mock

import pytest

from tests.building import CORPUS, LEAF, dict_of, native_spec, program_json, torch_spec
from tests.platforms import needs_symlinks
from treespec_lsp import check
from treespec_lsp.formats.buffers import read_buffer
from treespec_lsp.formats.common.records import MAX_TEXT_BYTES
from treespec_lsp.formats.dispatch import read_file

INDEX = (CORPUS / "litdata/nested/index.json").read_bytes()
SPEC = torch_spec(dict_of(a=LEAF))
DAMAGED = {
    "empty": b"",
    "cut in the first key": INDEX[:5],
    "cut in the first chunk": INDEX[:20],
    "zero-filled": bytes(len(INDEX)),
    "lfs pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 57\n",
    "error page": b"<html>Sign in</html>",
    "over the limit": INDEX.ljust(5000),
}


@pytest.mark.parametrize("name", ["index.json", "3.index.json", "1-index.json"])
@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_index_beside_chunks_gets_the_error_that_it_gets_when_named(
    write, tmp_path, name, damage
):
    path = write(name, DAMAGED[damage])
    if damage == "over the limit":
        with path.open("r+b") as stream:
            stream.truncate(MAX_TEXT_BYTES + 1)
    assert check(tmp_path).diagnostics == []

    write("chunk-3-0.zstd.bin", b"\x01")

    (diagnostic,) = check(tmp_path).diagnostics
    assert [diagnostic] == check(path).diagnostics
    assert diagnostic.severity == "error"


@pytest.mark.parametrize(
    "index",
    [
        json.loads(INDEX),
        {**json.loads(INDEX), "chunks": []},
        {"chunks": [], "config": {"data_spec": None}},
    ],
    ids=["with chunks", "no chunk", "no sample"],
)
def test_more_workers_do_not_mean_more_listings_of_their_folder(write, tmp_path, index):
    def listings(workers):
        for rank in range(workers):
            write(f"{rank}.index.json", json.dumps(index))
        with (
            mock.patch("os.scandir", wraps=os.scandir) as scandir,
            mock.patch("os.listdir", wraps=os.listdir) as listdir,
        ):
            assert check(tmp_path).diagnostics == []
        calls = scandir.call_args_list + listdir.call_args_list
        return sum(str(call.args[0]) == str(tmp_path) for call in calls)

    assert 0 < listings(2) == listings(20)


@needs_symlinks
def test_an_index_that_cannot_be_opened(write, tmp_path):
    write("chunk-0-0.bin", b"\x01")
    (tmp_path / "index.json").symlink_to("index.json")

    (document,) = read_file(str(tmp_path / "index.json"), named=False)

    assert document.contents.obstacles[0].message.startswith("cannot read the file")


def test_an_editor_sees_the_damaged_index_too(write, tmp_path):
    path = str(tmp_path / "index.json")
    assert read_buffer(path, "") == []

    write("chunk-0-0.bin", b"\x01")

    assert "empty" in read_buffer(path, "")[0].contents.obstacles[0].message


def test_other_files_beside_chunks_stay_quiet(write, tmp_path):
    write("chunk-0-0.bin", b"\x01")
    write("0.index.json", json.dumps({"chunks": [], "config": {"data_spec": None}}))
    write("model.safetensors.index.json", "")

    assert check(tmp_path).diagnostics == []


def rows(row, size):
    return [row] * (size // len(json.dumps(row)))


@pytest.mark.parametrize("key", ["mel_spec", "in_spec", "children_spec"])
@pytest.mark.parametrize("name", ["a.json", "index.json", "a.jsonl", "a.cpp", "a.mlir"])
def test_a_large_unrelated_file_is_never_held_in_memory(write, name, key):
    data = rows({key: "a node has children_spec", "samples": [0.5] * 100}, 12_000_000)
    text = f"{json.dumps(data[0])}\n" * len(data) if name == "a.jsonl" else json.dumps(data)
    path = write(name, text)

    tracemalloc.start()
    documents = list(read_file(str(path), named=False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert documents == []
    assert peak < 3_000_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "spec",
    [
        SPEC,
        json.dumps(json.loads(SPEC), indent=2, sort_keys=True),
        repr(json.loads(SPEC)),
        native_spec({"children_spec": [], "context": None, "type": None}),
    ],
    ids=["torch", "indented", "python", "native"],
)
def test_a_spec_far_into_a_large_file_is_found(write, spec, encoding):
    # The spec moves across the end of a piece of the scan.
    for padding in range((1 << 18) - 120, 1 << 18, 7):
        path = write("a.json", json.dumps(["x" * padding, spec]).encode(encoding))

        (document,) = read_file(str(path), named=False)

        assert [each.name for each in document.contents.specs] == ["/1"]


@pytest.mark.parametrize("size", [2000, 200_000])
def test_a_program_that_is_cut_before_its_specs_is_reported(write, tmp_path, size):
    program = program_json()
    program["graph_module"]["graph"]["nodes"] *= 1000
    write("models/model.json", json.dumps(program)[:size])

    assert [each.rule for each in check(tmp_path).diagnostics] == ["invalid-json"]
