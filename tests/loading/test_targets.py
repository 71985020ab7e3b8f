import pytest

from tests.building import zipped
from tests.loading.cases import (
    ODD,
    PLAIN,
    RELEASES,
    REPORTED,
    edited,
    elf_library,
    fake_torch,
    members_of,
    package_members,
)
from treespec_lsp.loading.table import releases_text

SCHEMA = """
SCHEMA_VERSION = (8, 40)

class ScalarType(IntEnum):
    FLOAT = 7

@dataclass
class TensorMeta:
    dtype: Annotated[ScalarType, 10]

@dataclass
class Graph:
    tensor_values: Annotated[dict[str, TensorMeta], 40]

@dataclass
class GraphModule:
    graph: Annotated[Optional["Graph"], 10]

@dataclass
class ExportedProgram:
    graph_module: Annotated[GraphModule | None, 10]
"""
OPERATORS = """
- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  autogen: linear.out
- func: relu(Tensor self) -> Tensor
"""


def unseen_torch(folder, schema=SCHEMA, operators=OPERATORS):
    files = {
        "torch/_export/serde/schema.py": schema,
        "torchgen/packaged/ATen/native/native_functions.yaml": operators,
    }
    return fake_torch(folder, "2.40.0a0+git1", files=files)


@pytest.mark.parametrize(
    ("file", "release", "message"),
    [
        (PLAIN, "2.8", "by torch 2.13 in a layout that 2.8 cannot read; it loads on 2.9 to 2.14"),
        (RELEASES / "2.5/plain.pt2", "2.13.0+cpu", "schema '7.3', which 2.13 cannot read"),
        (RELEASES / "2.4/plain.pt2", "2.5", "written by torch 2.4 in schema '5.3'"),
        (RELEASES / "2.7/plain.pt2", "2.6", "the field 'treespec_namedtuple_fields', which 2.6"),
        (RELEASES / "2.6/cond.pt2", "2.8", "'higher_order::cond' that 2.8 cannot read; it loads"),
        (ODD / "uint32.pt2", "2.10", "uint32, which 2.10 does not have; it loads on 2.12 to 2.14"),
        (ODD / "removed_qr.pt2", "2.14", "the operator 'aten::qr', which 2.14 does not have"),
        (ODD / "unknown_verifier.pt2", "2.9", "'EDGE', which 2.9 does not have; no release from"),
        (edited(PLAIN, b'"arg": {"as_tensor"', b'"arg": {"as_future"'), "2.9", "'as_future'"),
        (zipped(package_members()), "2.7", "that torch 2.7 cannot read; it loads on 2.8 to 2.14"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_names_the_cause_and_the_way_out(file, release, message, findings):
    (found,) = findings(file, "--torch", release)

    assert found["rule"] == "incompatible-release"
    assert message in found["message"]
    assert "again" in found["help"]


def test_releases_that_fail_for_one_cause_share_a_diagnostic(findings):
    flags = [word for name in ("2.4", "2.5", "2.6", "2.7") for word in ("--torch", name)]

    messages = [each["message"] for each in findings(RELEASES / "2.7/plain.pt2", *flags)]

    assert len(messages) == 2
    assert any("which 2.4 and 2.5 cannot read" in message for message in messages)


def test_a_missing_operator_is_marked_where_it_is_called(findings):
    (found,) = findings(ODD / "removed_qr.pt2", "--torch", "2.14")

    text = members_of(ODD / "removed_qr.pt2")[found["member"]].decode()
    assert text[found["start"]["column"] - 1 : found["end"]["column"] - 1].endswith("qr.default")


def test_an_argument_that_the_release_lacks_is_a_warning(findings):
    (found,) = findings(ODD / "unknown_argument.pt2", "--torch", "2.13")

    assert (found["rule"], found["severity"]) == ("ignored-argument", "warning")
    assert "'future' of 'aten::relu'" in found["message"]


def test_a_block_needs_an_import_on_old_releases(findings):
    block = edited(RELEASES / "2.6/cond.pt2", b"order.cond", b"order.wrap_with_set_grad_enabled")

    (found,) = findings(block, "--torch", "2.6")

    assert found["severity"] == "warning"
    assert "`import torch._higher_order_ops.wrap`" in found["help"]
    assert findings(block, "--torch", "2.7") == []


def test_the_summary_says_what_was_not_checked(summary, no_torch, write):
    fine = "Checked 2 specs in 1 file: all fine."
    unknown = "torch 2.11 is neither in the table of releases nor installed, so it was not checked."

    assert summary(PLAIN, "--python", no_torch) == (
        0,
        [fine, "No torch release was checked: none is installed. Name one with --torch."],
    )
    assert summary(PLAIN, "--python", no_torch, "--torch", "2.13") == (0, [fine])
    assert summary(PLAIN, "--python", no_torch, "--torch", "2.11") == (0, [fine, unknown])
    assert summary(PLAIN, "--torch", "2.11", "--output-format", "json") == (0, [unknown])


def test_with_no_target_a_newer_torch_may_have_what_it_writes(findings):
    assert findings(edited(ODD / "unknown_aten.pt2", b'"2.13.0', b'"2.40.0')) == []
    assert "5.1" in findings(REPORTED / "schema_version.pt2")[0]["message"]


def test_an_installed_release_that_is_not_in_the_table_is_read_from_its_files(findings, tmp_path):
    def messages(file, *flags, **changes):
        environment = unseen_torch(tmp_path / "env", **changes)
        return [each["message"] for each in findings(file, "--python", environment, *flags)]

    assert messages(PLAIN) == []
    assert (
        "'aten::relu', which 2.40" in messages(PLAIN, operators=OPERATORS.replace("relu", "x"))[0]
    )
    assert "schema '8.20'" in messages(PLAIN, schema=SCHEMA.replace("(8,", "(9,"))[0]
    assert "dtype float32" in messages(PLAIN, "--torch", "2.40", schema=SCHEMA.replace("7", "8"))[0]
    assert "'bias'" in messages(PLAIN, operators=OPERATORS.replace("bias", "offset"))[0]
    for unlisted in (b"linear.out", b"add.int"):
        assert messages(edited(PLAIN, b"linear.default", unlisted)) == []


def test_files_of_torch_that_cannot_be_read_decide_nothing(findings, tmp_path):
    environment = unseen_torch(tmp_path / "env", schema="class (", operators="")

    assert findings(ODD / "unknown_aten.pt2", "--python", environment) == []


@pytest.mark.parametrize(
    ("file", "flags", "cuda", "rule"),
    [
        ("cuda_all", [], None, "other-machine"),
        ("cuda_all", [], "12.8", None),
        ("cuda_all", ["--torch", "2.13"], None, None),
        ("cuda_all", ["--device", "cuda"], None, None),
        ("cuda_all", ["--device", "cuda:1"], "12.8", "wrong-device"),
        ("cuda_no_weights", ["--device", "cpu"], "12.8", "wrong-device"),
        ("cuda_graph_only", ["--device", "cpu"], None, None),
        ("big_endian", ["--device", "cuda"], None, None),
    ],
)
def test_a_device_is_an_error_only_if_the_target_has_one(
    file, flags, cuda, rule, findings, tmp_path
):
    environment = fake_torch(tmp_path / "env", cuda=cuda)

    found = findings(ODD / f"{file}.pt2", "--python", environment, *flags)

    assert [each["rule"] for each in found] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("release", "member"), [("2.7", "serialized_state_dict.pt"), ("2.8", "weights/model.pt")]
)
def test_older_layouts_have_the_device_in_a_pickle(release, member, findings):
    file = edited(RELEASES / release / "plain.pt2", b"X\3\0\0\0cpu", b"X\6\0\0\0cuda:0", member)

    (found,) = findings(file, "--device", "cpu")

    assert found["message"] == "its weights are on cuda:0, and the target's device is cpu"


def test_a_node_may_name_a_device(findings):
    device = b'{"name": "self", "arg": {"as_device": {"type": "mps", "index": 0}}}, '
    file = edited(PLAIN, b'{"name": "self"', device + b'{"name": "self"')

    assert "puts tensors on mps:0" in findings(file, "--device", "cpu")[0]["message"]


@pytest.mark.parametrize(
    ("members", "flags", "rule"),
    [
        (package_members(), ["--platform", "linux-amd64"], None),
        (package_members(), ["--platform", "windows-amd64"], "wrong-platform"),
        (package_members(MACHINE="riscv64"), ["--platform", "linux-x86_64"], None),
        (package_members(elf_library(183)), ["--platform", "linux-x86_64"], "wrong-platform"),
        (package_members(elf_library(183)), ["--platform", "linux-arm64"], None),
        (
            package_members(b"", PLATFORM="darwin", MACHINE="arm64"),
            ["--platform", "macos-arm64"],
            None,
        ),
        (package_members(DEVICE_KEY="cuda"), ["--device", "cpu"], "wrong-device"),
        (package_members(), ["--device", "cuda"], "wrong-device"),
        (package_members(elf_library(183), DEVICE_KEY="cuda"), [], None),
    ],
)
def test_a_package_is_judged_by_its_library_before_its_labels(members, flags, rule, findings):
    assert [each["rule"] for each in findings(zipped(members), *flags)] == ([rule] if rule else [])


def test_a_package_for_another_machine_than_the_installed_torchs_is_a_warning(findings, tmp_path):
    environment = fake_torch(tmp_path / "env")

    (found,) = findings(zipped(package_members(elf_library(22))), "--python", environment)

    assert found["rule"] == "other-machine"
    assert "compiled for linux-s390x" in found["message"]


def test_a_range_of_releases_spans_those_that_the_table_lacks():
    numbers = [(2, 4), (2, 6), (2, 7), (2, 9), (2, 10), (2, 12)]

    assert releases_text(numbers) == "2.4, 2.6, 2.7 and 2.9 to 2.12"
