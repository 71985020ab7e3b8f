"""torch's loaders judge archives that were unpacked and packed again, and we have to agree."""

import logging
import platform
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import torch

from tests.building import CORPUS, zipped
from tests.loading.cases import members_of
from treespec_lsp import check

JUNK = b"\0\0\0\1Bud1\xff"


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.offset = torch.nn.Linear(3, 2), torch.ones(2)

    def forward(self, x):
        return self.linear(x) + self.offset


@pytest.fixture(autouse=True)
def without_warnings():
    logging.disable(logging.WARNING)
    yield
    logging.disable(logging.NOTSET)


@pytest.fixture(scope="module")
def program():
    return torch.export.export(Model(), (torch.ones(2, 3),))


def repackings(members, top):
    """Names and archives. `top` is the top folder with its slash, if there is one."""

    def renamed(rename):
        return {rename(name.removeprefix(top)): data for name, data in members.items()}

    parts = [name.split("/") for name in members]
    folders = {"/".join(each[:n]) + "/": b"" for each in parts for n in range(1, len(each))}
    yield "deflated", zipped(members, zipfile.ZIP_DEFLATED)
    layouts = {
        "reversed": dict(reversed(members.items())),
        "all folder entries": dict(sorted((members | folders).items())),
        "no top folder": renamed(str),
        "another top folder": renamed("other/{}".format),
        "a top folder called models": renamed("models/{}".format),
        "two top folders": renamed("a/b/{}".format),
        "a dot as top folder": renamed("./{}".format),
        "__MACOSX first": {"__MACOSX/._model": JUNK} | members,
        "__MACOSX last": members | {"__MACOSX/._model": JUNK},
        "a file beside the top folder": members | {"README": b""},
        **{f"an entry for {name}": members | {name: b""} for name in folders},
    }
    for name in ["README", ".DS_Store", "models/.DS_Store", "models/._model.json"]:
        layouts[f"with {name}"] = members | {top + name: JUNK}
    for name, layout in layouts.items():
        yield name, zipped(layout)


def losses(members):
    for name in members:
        yield f"without {name}", zipped({key: it for key, it in members.items() if key != name})


def disagreements(cases, load, path):
    """Our verdict by case, where torch's is the other one."""
    found, verdicts = {}, set()
    for name, data in cases:
        path.write_bytes(data)
        try:
            load(str(path))
        except Exception:
            loads = False
        else:
            loads = True
        verdicts.add(loads)
        messages = [each.message for each in check(path).diagnostics]
        if len(messages) != (0 if loads else 1):
            found[name] = messages
    assert verdicts == {True, False}
    return found


def test_an_exported_program(program, tmp_path):
    extras = ["models/a.json", "serialized_exported_program.json", "archive_format", "a\\b"]
    torch.export.save(program, tmp_path / "m.pt2", extra_files=dict.fromkeys(extras, "{}"))
    members = members_of(tmp_path / "m.pt2")
    changes = {
        "m/archive_format": b"pt2\n",
        "m/archive_version": b"1",
        "m/.data/version": b"99",
        "m/extra/.DS_Store": JUNK,
        "m/models/model.json": b"\xef\xbb\xbf" + members["m/models/model.json"],
        "m/data/weights/model_weights_config.json": b"",
    }
    intact = zipped(members)
    header = intact.index(b"m/data/weights/weight_1") - 30
    with_hole = intact[:header] + bytes(60) + intact[header + 60 :]
    windows = {name.replace("/", "\\"): data for name, data in members.items()}
    with zipfile.ZipFile(tmp_path / "lzma.pt2", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data, zipfile.ZIP_LZMA if "weight_0" in name else None)
    cases = [
        *repackings(members, "m/"),
        *losses(members),
        *((f"another {name}", zipped(members | {name: data})) for name, data in changes.items()),
        ("a hole from a download", with_hole),
        ("backslashes", zipped(windows)),
        ("a weight in LZMA", (tmp_path / "lzma.pt2").read_bytes()),
    ]

    assert disagreements(cases, torch.export.load, tmp_path / "case.pt2") == {}


def test_weights_and_sample_inputs_that_are_cut_short(tmp_path):
    model, shared = Model(), torch.ones(6, 4)
    buffers = {
        "start": shared[:2],
        "column": shared[1:, 2],
        "repeated": torch.ones(2).expand(50, 2),
        "empty": torch.ones(0, 3),
        "scalar": torch.tensor(1.0),
        **{
            name: torch.ones(3, 2).to(getattr(torch, name)).t()
            for name in ("bool", "bfloat16", "float8_e5m2", "complex128", "uint16")
        },
    }
    for name, tensor in buffers.items():
        model.register_buffer(f"{name}_buffer", tensor)
    torch.export.save(torch.export.export(model, (torch.ones(2, 3),)), tmp_path / "m.pt2")
    members = members_of(tmp_path / "m.pt2")
    cases = [
        (f"{length} bytes of {name}", zipped(members | {name: data[:length]}))
        for name, data in members.items()
        if name.startswith("m/data/")
        for length in (len(data) // 2, len(data))
    ]
    cases.append(("no sample inputs", zipped(members | {"m/data/sample_inputs/model.pt": b""})))
    for name in members:
        if "/weight_" in name:
            cases.append((f"a byte more of {name}", zipped(members | {name: members[name] + b"0"})))

    assert disagreements(cases, torch.export.load, tmp_path / "case.pt2") == {}


def test_the_flat_layout(tmp_path):
    members = members_of(CORPUS / "pt2/legacy_layout_repacked.pt2")
    cases = [*repackings(members, ""), *losses(members)]

    assert disagreements(cases, torch.export.load, tmp_path / "case.pt2") == {}


@pytest.fixture(scope="module")
def package(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("package") / "m.pt2"
    torch._inductor.aoti_compile_and_package(program, package_path=str(path))
    return path


def test_what_a_compiled_model_needs_is_what_readelf_says(package, treespec, write):
    (library,) = [data for name, data in members_of(package).items() if name.endswith(".so")]
    command = ["readelf", "--version-info", write("model.so", library)]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    versions = re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI)_([\d.]+) ", listing)
    versions.sort(key=lambda pair: [int(part) for part in pair[1].split(".")])

    (needs,) = treespec("needs", package, "--output-format", "json").json["files"]

    (model,) = needs["compiled"]
    assert "GLIBCXX" in model["library_versions"]
    assert model["library_versions"] == dict(versions)
    assert (model["platform"], model["machine"]) == (sys.platform, platform.machine())


def test_a_compiled_model(package, tmp_path):
    members = members_of(package)
    compiled = {name[2:]: data for name, data in members.items() if "/aotinductor/" in name}
    cases = [
        *repackings(members, "m/"),
        ("as torch 2.6 packed it", zipped({"version": "0", "archive_format": "pt2"} | compiled)),
        ("another format", zipped(members | {"m/archive_format": "pt3"})),
        *(case for case in losses(members) if case[0].endswith((".so", "_metadata.json"))),
    ]

    assert disagreements(cases, torch._inductor.aoti_load_package, tmp_path / "case.pt2") == {}


def test_make_archive_is_refused_with_the_way_to_repack(program, tmp_path):
    torch.export.save(program, tmp_path / "m.pt2")
    shutil.unpack_archive(tmp_path / "m.pt2", tmp_path / "unpacked", "zip")
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "unpacked")

    (diagnostic,) = check(again).diagnostics

    with pytest.raises(RuntimeError):
        torch.export.load(again)
    assert diagnostic.message.endswith("it has an entry for the folder 'm/models/'")
    assert "zip -rD" in diagnostic.help
