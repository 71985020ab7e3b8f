"""LitData writes the indexes, and judges whether they merge and open."""

import json
import shutil

import pytest
from litdata import StreamingDataset
from litdata.streaming.writer import BinaryWriter

from treespec_lsp import check

SAMPLE = {"sensor": 1, "reading": 0.5}


def write_part(folder, rank, sample, chunk_size=4):
    writer = BinaryWriter(str(folder), chunk_size=chunk_size)
    writer._rank = rank
    writer[0] = sample
    writer.done()
    return writer


@pytest.mark.parametrize(
    ("sample", "chunk_size", "said"),
    [
        ({"sensor": 2, "reading": 1.5}, 4, None),
        ({"sensor": 2, "reading": 1}, 4, "at sample['reading']: expected 'float', found 'int'"),
        ({"sensor": "a", "reading": 0.5}, 4, "at sample['sensor']: expected 'int', found 'str'"),
        ({"sensor": 2, "value": 0.5}, 4, "data_spec of"),
        (SAMPLE, 8, "'chunk_size' of"),
    ],
)
def test_we_flag_the_odd_worker_just_when_the_merge_raises(tmp_path, sample, chunk_size, said):
    write_part(tmp_path, 0, SAMPLE)
    write_part(tmp_path, 1, sample, chunk_size)
    writer = write_part(tmp_path, 2, SAMPLE)

    report = check(tmp_path)

    assert report.specs == 3
    if said is None:
        writer._merge_no_wait()
        assert report.diagnostics == check(tmp_path).diagnostics == []
        assert list(StreamingDataset(str(tmp_path))) == [SAMPLE, sample, SAMPLE]
    else:
        with pytest.raises(Exception, match="config isn't consistent"):
            writer._merge_no_wait()
        (diagnostic,) = report.diagnostics
        assert diagnostic.path == str(tmp_path / "1.index.json")
        assert said in diagnostic.message


@pytest.mark.parametrize("name", ["index.json", "0.index.json"])
def test_an_index_that_is_cut_anywhere_fails_there_and_here(tmp_path, name):
    writer = write_part(tmp_path, 0, SAMPLE)
    if name == "index.json":
        writer._merge_no_wait()
    data = (tmp_path / name).read_bytes()

    for damaged in [*(data[:end] for end in range(0, len(data), 19)), bytes(len(data))]:
        (tmp_path / name).write_bytes(damaged)

        with pytest.raises(ValueError):
            StreamingDataset(str(tmp_path)) if name == "index.json" else writer._merge_no_wait()
        assert "error" in [each.severity for each in check(tmp_path).diagnostics], damaged


@pytest.mark.parametrize("key", ["config", "data_spec", "data_format"])
@pytest.mark.parametrize("is_deleted", [True, False])
def test_an_index_without_a_key_that_reading_needs(tmp_path, key, is_deleted):
    write_part(tmp_path, 0, SAMPLE)._merge_no_wait()
    index = json.loads((tmp_path / "index.json").read_text())
    owner = index if key == "config" else index["config"]
    owner[key] = None
    if is_deleted:
        del owner[key]
    (tmp_path / "index.json").write_text(json.dumps(index))

    (diagnostic,) = check(tmp_path).diagnostics

    with pytest.raises((AssertionError, KeyError, TypeError)):
        list(StreamingDataset(str(tmp_path)))
    assert f"lists chunks but has no {key}" in diagnostic.message


def test_we_flag_just_the_indexes_that_cannot_be_read_without_one_of_their_keys(tmp_path):
    write_part(tmp_path / "intact", 0, SAMPLE)._merge_no_wait()
    text = (tmp_path / "intact/index.json").read_text()
    verdicts = {}
    for owner in (lambda it: it, lambda it: it["config"], lambda it: it["chunks"][0]):
        for key in owner(json.loads(text)):
            folder = shutil.copytree(tmp_path / "intact", tmp_path / str(len(verdicts)))
            index = json.loads(text)
            del owner(index)[key]
            (folder / "index.json").write_text(json.dumps(index))
            try:
                is_read = list(StreamingDataset(str(folder))) == [SAMPLE]
            except KeyError:
                is_read = False
            verdicts[folder.name, key] = is_read, not check(folder).diagnostics

    assert {is_read for is_read, _ in verdicts.values()} == {True, False}
    assert [case for case, (is_read, passes) in verdicts.items() if is_read != passes] == []


@pytest.mark.parametrize("chunks", [[], None])
def test_an_index_that_lists_none_of_the_chunks_beside_it(tmp_path, chunks):
    write_part(tmp_path, 0, SAMPLE)._merge_no_wait()
    index = json.loads((tmp_path / "index.json").read_text())
    (tmp_path / "index.json").write_text(json.dumps({**index, "chunks": chunks}))

    (diagnostic,) = check(tmp_path).diagnostics

    with pytest.raises((AssertionError, TypeError)):
        list(StreamingDataset(str(tmp_path)))
    assert "lists no chunks" in diagnostic.message
