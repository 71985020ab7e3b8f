import io
import json
import struct
import zipfile

import pytest

from tests.building import (
    CORPUS,
    LEAF,
    call,
    diagnostics,
    program_json,
    pt2,
    pt2_members,
    root_signature,
    specs_in,
    torch_spec,
    zipped,
)
from treespec_lsp.contract.leaves import caption
from treespec_lsp.formats.dispatch import read_stream

MODEL = (CORPUS / "pt2/kwargs.pt2").read_bytes()
PROGRAM = (CORPUS / "other/executorch.pte").read_bytes()
MEMBER = "root/models/model.json"
WRAPPER = f'in_spec_ = R"({torch_spec(call(LEAF))})";\nout_spec_ = R"({torch_spec(LEAF)})";'


def with_directory_field(archive, offset, code, value):
    """Overwrite a field of the first member's entry in the central directory."""
    data = bytearray(archive)
    struct.pack_into(code, data, data.index(b"PK\x01\x02") + offset, value)
    return bytes(data)


def names(data, path="model.pt2"):
    return [spec.name for spec in specs_in(data, path)]


def test_several_programs_and_submodules_have_distinct_names():
    nested = program_json()
    signature = {"inputs": [{}], "outputs": [], "in_spec": torch_spec(call(LEAF))}
    signature["out_spec"] = torch_spec(call())
    nested["graph_module"]["module_call_graph"][1]["signature"] = signature
    archive = pt2(encoder=nested, model=program_json())

    assert names(archive) == [
        "encoder/in_spec",
        "encoder/out_spec",
        "encoder.fc/in_spec",
        "encoder.fc/out_spec",
        "in_spec",
        "out_spec",
    ]
    assert diagnostics(archive, "model.pt2") == []


def test_a_program_named_forward_leaves_the_plain_names_to_one_named_model():
    archive = pt2(forward=program_json(), model=program_json())

    assert [
        (spec.document.member.partition("/")[2], spec.name)
        for spec in specs_in(archive, "model.pt2")
    ][::2] == [
        ("models/model.json", "in_spec"),
        ("models/forward.json", "forward/in_spec"),
    ]


def test_an_unpacked_program_and_an_archive_under_any_name():
    assert names(json.dumps(program_json()), "models/model.json") == ["in_spec", "out_spec"]
    assert names(MODEL, "download.bin") == ["in_spec", "out_spec"]


def test_an_old_archive_lists_every_variant_of_a_union():
    program = program_json()
    for entry in program["graph_module"]["signature"]["input_specs"]:
        entry.update({"user_input": None, "constant_input": None, "buffer": None} | entry)
    del root_signature(program)["forward_arg_names"]
    archive = zipped(
        {
            "serialized_exported_program.json": json.dumps(program),
            "serialized_state_dict.json": "",
            "version": "2",
        }
    )

    assert diagnostics(archive, "old.pt2") == []
    assert caption(specs_in(archive, "old.pt2")[0].contract.leaf(0)) == "float32[2, 3]"


def test_a_compiled_package_alone_and_beside_its_graph():
    compiled = {"root/data/aotinductor/model/c4.wrapper.cpp": WRAPPER}

    assert names(zipped(compiled)) == ["in_spec", "out_spec"]
    assert names(zipped({**compiled, MEMBER: json.dumps(program_json())}))[2:] == [
        "aotinductor/in_spec",
        "aotinductor/out_spec",
    ]


@pytest.mark.parametrize(
    "name",
    [
        "root/data/aotinductor/decoder\\c4.wrapper.cpp",
        "root/data\\aotinductor\\decoder\\c4.wrapper.cpp",
        "root\\data\\aotinductor\\decoder\\c4.wrapper.cpp",
    ],
)
def test_a_compiled_package_from_windows(name):
    archive = zipped({name: WRAPPER, "root/archive_format": "pt2"})

    assert names(archive) == ["decoder/in_spec", "decoder/out_spec"]
    assert diagnostics(archive, "model.pt2") == []


def test_a_badly_packed_model_is_an_error_and_can_still_be_compared(treespec, write):
    write("new.pt2", zipped({"root/models/": ""} | pt2_members(model=program_json())))

    outcome = treespec("check")

    assert outcome.status == 1
    assert "it has an entry for the folder 'root/models/'" in outcome.out
    assert "zip -rD" in outcome.out
    assert treespec("diff", CORPUS / "pt2/kwargs.pt2", "new.pt2").status == 0


def test_a_member_that_was_added_again_with_other_contents():
    file = io.BytesIO(pt2(model=program_json()))
    with zipfile.ZipFile(file, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr(MEMBER, json.dumps(program_json("namedtuple")))

    (diagnostic,) = diagnostics(file.getvalue(), "model.pt2")

    assert f"two different members named '{MEMBER}'" in diagnostic.message


def test_other_archives_in_a_walk_are_not_judged_as_models(treespec, write):
    write("source.zip", zipped({"app/models/": "", "app/models/user.json": "{}"}))
    write("weights.pt2", zipped({"m/data.pkl": b"\x80\x02."}))
    write("model.pt2", MODEL)

    outcome = treespec("check", "--torch", "2.13")

    assert outcome == (0, "", "Checked 2 specs in 1 file: all fine.\n")


class Sparse(io.RawIOBase):
    """A file that keeps no long run of zeros, and counts the bytes read from it."""

    def __init__(self):
        self.pieces, self.offset, self.size, self.bytes_read = [], 0, 0, 0

    def seek(self, offset, whence=0):
        self.offset = offset + (0, self.offset, self.size)[whence]
        return self.offset

    def seekable(self):
        return True

    def write(self, data):
        self.pieces.append((self.offset, bytes(data)))
        self.size = max(self.size, self.seek(len(data), 1))
        return len(data)

    def readinto(self, buffer):
        length = max(min(len(buffer), self.size - self.offset), 0)
        buffer[:length] = bytes(length)
        for start, data in self.pieces:
            first, last = max(start, self.offset), min(start + len(data), self.offset + length)
            if first < last:
                buffer[first - self.offset : last - self.offset] = data[
                    first - start : last - start
                ]
        self.bytes_read += length
        self.seek(length, 1)
        return length


def test_only_the_members_needed_are_read_from_a_five_gigabyte_zip64():
    file, size = Sparse(), 5 << 30
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("root/data/weights/weight_0", b"")
        archive.filelist[0].file_size = archive.filelist[0].compress_size = size
        archive.start_dir += size
        for name, data in pt2_members(model=program_json()).items():
            archive.writestr(name, data)
    file.seek(0)

    document, _ = read_stream("large.pt2", file)

    assert file.size > size
    assert len(document.contents.specs) == 2
    assert file.bytes_read < 100_000


ZEROS = zipped({MEMBER: bytes(1 << 22)}, zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize(
    ("data", "path", "rule", "cause"),
    [
        (MODEL[:5000], "m.pt2", "unreadable-file", "truncated"),
        (b"", "index.json", "no-treespec", "empty"),
        (b'{"error": "Sign in"}', "m.pt2", "unreadable-file", "does not start as a zip"),
        (pt2(), "m.pt2", "unreadable-file", "holds no program"),
        (b"", "m.pt2", "unreadable-file", "empty"),
        (b"<html>Sign in</html>", "m.pt2", "unreadable-file", "does not start as a zip"),
        (with_directory_field(ZEROS, 8, "<H", 1), "m.pt2", "unreadable-file", "encrypted"),
        (with_directory_field(ZEROS, 24, "<I", 1 << 30), "m.pt2", "limit-exceeded", "256 MiB"),
        (with_directory_field(ZEROS, 24, "<I", 100), "m.pt2", "unreadable-file", "stated size"),
        (zipped({MEMBER: "{}"}, zipfile.ZIP_BZIP2), "m.pt2", "unreadable-file", "compressed by"),
        (pt2(model=[]), "m.pt2", "unreadable-file", "not an exported program"),
        (b"version https://git-lfs.github.com/spec/v1\n", "m.pt2", "unreadable-file", "Git LFS"),
        (zipped({"m/data.pkl": b"\x80\x02."}), "m.pt", "no-treespec", "torch.save"),
        (b"\x80\x02\x8a\x0a", "m.pt", "no-treespec", "torch.save"),
        (zipped({"notes.txt": "hello"}), "m.zip", "no-treespec", "no treespec"),
        (PROGRAM[:400], "m.pte", "unreadable-file", "truncated"),
        (PROGRAM.replace(b"[1, {", b"T2#1#"), "m.pte", "no-treespec", "compact notation"),
        (
            torch_spec(call(é=LEAF)).encode().replace(b"\\\\u00e9", b"\xe9"),
            "s.json",
            "unreadable-file",
            "0xe9",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_diagnostic_that_names_the_cause(data, path, rule, cause):
    (diagnostic,) = diagnostics(data, path)

    assert diagnostic.rule == rule
    assert cause in diagnostic.message


@pytest.mark.parametrize("replacement", [{"in_spec": None}, {"in_spec": ""}, {}])
def test_a_program_needs_both_specs(replacement):
    program = program_json()
    del root_signature(program)["in_spec"]
    root_signature(program).update(replacement)

    (diagnostic,) = diagnostics(pt2(model=program), "m.pt2")

    assert diagnostic.message == "the signature has no in_spec"


def test_a_fault_in_a_pte_is_placed_in_its_string():
    (diagnostic,) = diagnostics(PROGRAM.replace(b'\\"z\\"', b'\\"y\\"'), "m.pte")

    assert (diagnostic.rule, diagnostic.member) == ("duplicate-key", "forward/encoded_out_str")
    assert diagnostic.start == (1, len('[1, {"type": "builtins.dict", "context": "[\\"y\\", \\"y'))


def test_an_extra_file_is_no_program_and_a_program_name_may_hold_a_slash():
    members = pt2_members(**{"enc/v1": program_json()})
    archive = zipped(members | {"root/extra/models/config.json": '{"layers": 2}'})

    assert diagnostics(archive, "m.pt2") == []
    assert [it.name for it in specs_in(archive, "m.pt2")] == ["enc/v1/in_spec", "enc/v1/out_spec"]
