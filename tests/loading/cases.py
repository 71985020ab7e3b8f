"""Stored models with torch's verdicts on them, and edited copies."""

import json
import struct
import zipfile

from tests.building import ROOT, zipped

RELEASES = ROOT / "tests/data/releases"
ODD = ROOT / "tests/data/odd"
REPORTED = ROOT / "tests/data/loading"
NAMES = ["2.4", "2.5", "2.6", "2.7", "2.8", "2.9", "2.10", "2.12", "2.13", "2.14"]
PLAIN = RELEASES / "2.13/plain.pt2"
COMPILED = "root/data/aotinductor/model/c4"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(path, old, new, member=".json"):
    """The archive with `old` replaced in the members whose names end in `member`."""
    members = members_of(path)
    changed = {
        name: data.replace(old, new) for name, data in members.items() if name.endswith(member)
    }
    assert changed.items() - members.items()
    return zipped(members | changed)


def elf_library(machine=62, versions=("GLIBC_2.4", "GLIBC_2.34", "GLIBCXX_3.4.29"), padding=0):
    """A 64-bit library that has only its names and its list of needed versions."""
    names = b"\0libc.so.6\0" + b"".join(name.encode() + b"\0" for name in versions)
    needed = struct.pack("<HHIII", 1, len(versions), 1, 16, 0)
    for name in versions:
        needed += struct.pack("<IHHII", 0, 0, 2, names.index(name.encode() + b"\0"), 16)
    sections = bytes(64)
    sections += struct.pack("<IIQQQQIIQQ", 0, 3, 0, 0, 64, len(names), 0, 0, 1, 0)
    sections += struct.pack(
        "<IIQQQQIIQQ", 0, 0x6FFFFFFE, 0, 0, 64 + len(names), len(needed), 1, 1, 1, 0
    )
    body = names + needed + bytes(padding)
    fields = struct.pack(
        "<HHIQQQIHHHHHH", 3, machine, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, 3, 1
    )
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + fields + body + sections


def package_members(library=None, **metadata):
    """An AOTInductor package as torch 2.13 packs it."""
    signature = json.loads(members_of(PLAIN)["plain/models/model.json"])["graph_module"]
    specs = signature["module_call_graph"][0]["signature"]
    wrapper = "".join(f'{key}_ = R"({specs[key]})";\n' for key in ("in_spec", "out_spec"))
    stated = {"DEVICE_KEY": "cpu", "PLATFORM": "linux", "MACHINE": "x86_64", "CPU_ISA": "AVX2"}
    stated = {f"AOTI_{key}": value for key, value in (stated | metadata).items()}
    return {
        f"{COMPILED}.wrapper.cpp": f"{wrapper}// g++ -O3 -march=native\n",
        f"{COMPILED}.wrapper_metadata.json": json.dumps(stated),
        f"{COMPILED}.wrapper.so": elf_library() if library is None else library,
        "root/archive_format": "pt2",
    }


def fake_torch(folder, version="2.13.0+cpu", cuda=None, files=()):
    """A Python environment whose torch has only `version.py` and `files`."""
    site = folder / "lib/python3.11/site-packages"
    texts = {"torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n", **dict(files)}
    for name, text in texts.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text, encoding="utf-8")
    return folder


# For each rule that has no example in text: a file that breaks it, and the flags that it takes.
ARCHIVE_CASES = {
    "wrong-device": ((ODD / "cuda_all.pt2").read_bytes(), ["--device", "cpu"]),
    "wrong-platform": (zipped(package_members()), ["--platform", "macos-arm64"]),
    "other-machine": ((ODD / "cuda_all.pt2").read_bytes(), []),
    "empty-weights": ((ODD / "fake.pt2").read_bytes(), []),
    "damaged-weights": ((ODD / "crc_weight.pt2").read_bytes(), ["--weights"]),
}
