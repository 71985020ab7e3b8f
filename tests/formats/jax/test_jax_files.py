"""`score.jax` was written by JAX 0.10.2, and the two `_METADATA` files by Orbax."""

import io
import json
import random
import struct

import pytest

from tests.building import CORPUS, ROOT, diagnostics, specs_in
from treespec_lsp.formats.common.flatbuffer import Flatbuffer

EXPORT = ROOT / "tests/data/jax/score.jax"
OLD, NEW = (ROOT / "tests/data/jax/orbax" / name for name in ("old", "new"))
SHOP = """\
from typing import NamedTuple
from jax import export

class Batch(NamedTuple):
    tokens: object
    {}: object

{}(Batch, serialized_name="shop.Batch")
"""
REGISTER = "export.register_namedtuple_serialization"


def test_an_export_has_typed_leaves_with_the_users_dimension_names(treespec):
    lines = treespec("show", "--leaves", EXPORT).out.splitlines()

    assert [" ".join(line.split()) for line in lines] == [
        "in_spec (4 leaves)",
        "0 args[0].tokens int32[batch, n]",
        "1 args[0].labels int32[batch, n + 1]",
        "2 args[1][0]['w'] bfloat16[3]",
        "3 mask bool[batch, n]",
        "",
        "out_spec (1 leaf)",
        "0 output['score'] float32[batch]",
    ]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (SHOP.format("labels", REGISTER), None),
        (SHOP.format("targets", REGISTER), "'shop.Batch' has no field 'labels'"),
        (SHOP.format("labels", "print"), "nothing registers 'shop.Batch'"),
    ],
)
def test_check_finds_the_registration_in_source(treespec, write, source, said):
    write("shop.py", source)

    outcome = treespec("check", write("model.bin", EXPORT.read_bytes()), "--output-format=json")

    assert [each["message"] for each in outcome.json["diagnostics"]] == [said] * bool(said)
    assert outcome.status == bool(said)


def test_types_names_the_import(treespec, write):
    write("shop.py", SHOP.format("labels", REGISTER))

    outcome = treespec("types", write("model", EXPORT.read_bytes()), "--output-format=json")

    (needed,) = outcome.json["types"]
    assert (needed["name"], needed["dialect"], needed["import"]) == (
        "shop.Batch",
        "jax-export",
        "shop",
    )


def test_an_export_is_neither_rewritten_nor_converted(treespec, write):
    path = write("model", EXPORT.read_bytes())

    treespec("check", "--fix", path)
    treespec("format", path)

    assert treespec("convert", path, "--spec=in_spec", "--to=torch").status == 2
    assert path.read_bytes() == EXPORT.read_bytes()


def test_a_cut_export_is_never_read():
    data = EXPORT.read_bytes()

    for length in range(0, len(data) - 8, 37):
        (fault,) = diagnostics(data[:length], "model")
        assert fault.rule == ("unreadable-file" if b"ML\xefR" in data[:length] else "no-treespec")


def test_a_tree_whose_tables_are_shared_is_refused():
    """Each of 60 tuples has the next as both of its children."""
    data = bytearray(EXPORT.read_bytes())
    buffer = Flatbuffer(io.BytesIO(data))
    field, vtable = buffer.field(buffer.follow(0), 2), len(data)
    data += struct.pack("<4H", 8, 12, 4, 8)
    struct.pack_into("<I", data, field, len(data) - field)
    for level in range(60):
        data += struct.pack("<i5I", len(data) - vtable, 2 * (level < 59), 4, 2, 8, 4)

    (fault,) = diagnostics(bytes(data), "model")

    assert "truncated or damaged" in fault.message


def test_no_other_binary_file_is_taken_for_an_export():
    chance = random.Random(0)
    others = [struct.pack("<I", chance.randrange(64)) + chance.randbytes(2000) for _ in range(300)]
    # Another flatbuffer, a bare MLIR module, and an export's layout around something else.
    others += [path.read_bytes().replace(b"ET12", b"TFL3") for path in CORPUS.glob("other/*.pte")]
    others += [b"ML\xefR" + bytes(200), EXPORT.read_bytes().replace(b"ML\xefR", b"ONNX")]

    assert {fault.rule for data in others for fault in diagnostics(data, "m")} == {"no-treespec"}


@pytest.mark.parametrize("inside", ["", "_METADATA"])
def test_checkpoints_are_compared_by_file_or_by_folder(treespec, inside):
    outcome = treespec("diff", OLD / inside, NEW / inside)

    assert outcome.status == 1
    assert "['head']['offset']: dict has an extra 'offset'" in outcome.out


@pytest.mark.parametrize("command", [("show", OLD), ("diff", OLD, OLD)])
def test_what_a_checkpoint_leaves_out_is_said(treespec, command):
    outcome = treespec(*command)

    assert outcome.status == 0
    assert "dtypes and sizes" in outcome.out and "static fields" in outcome.out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_that_was_saved_again_is_the_same(treespec, write, encoding):
    metadata = json.loads((OLD / "_METADATA").read_text())
    metadata["tree_metadata"] = dict(reversed(metadata["tree_metadata"].items()))
    text = json.dumps(dict(reversed(metadata.items())), indent=2).replace("\n", "\r\n")

    assert treespec("show", write("_METADATA", text.encode(encoding))) == treespec("show", OLD)


def entries(*paths):
    def entry(path):
        keys = [{"key": key, "key_type": 1 if isinstance(key, int) else 2} for key in path]
        return {"key_metadata": keys, "value_metadata": {"value_type": "scalar"}}

    return json.dumps({"tree_metadata": {str(n): entry(path) for n, path in enumerate(paths)}})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (entries(["a"])[:-9], "line 1 column"),
        (entries(["a"], ["a", "b"]), "the entry '1' takes the place of another"),
        (entries([-1]), "no index and no name"),
        (entries(["a"]).replace("key_metadata", "keys"), "lacks its keys"),
        (entries([], ["a"]), "takes the place of another"),
        (entries(["a"] * 2000), "deeper than 1,000"),
    ],
    ids=range(6),
)
def test_damaged_metadata_is_named(text, said):
    (fault,) = diagnostics(text, "_METADATA")

    assert (fault.rule, said in fault.message) == ("unreadable-file", True)


def test_a_checkpoint_may_be_one_leaf():
    (spec,) = specs_in(entries([]), "_METADATA")

    assert spec.tree.is_leaf()


def test_damage_in_the_module_is_no_traceback():
    data, chance = EXPORT.read_bytes(), random.Random(0)
    start = data.index(b"ML\xefR") + 4
    for _ in range(150):
        damaged = bytearray(data)
        damaged[chance.randrange(start, start + 1500)] = chance.randrange(256)

        rules = {fault.rule for fault in diagnostics(bytes(damaged), "model")}

        assert rules <= {"unreadable-file", "unregistered-type"}


def test_a_huge_index_makes_no_huge_list():
    (spec,) = specs_in(entries([10**15]), "_METADATA")

    assert spec.tree.paths() == [(10**15,)]


@pytest.mark.parametrize("path", [EXPORT, OLD])
def test_a_stored_signature_stands_in_for_the_file(treespec, path):
    assert treespec("signature", path, "--output-format=json", "-o", "stored.json").status == 0

    assert treespec("diff", "stored.json", path) == treespec("diff", path, path)
    assert treespec("diff", "stored.json", NEW).status == 1
