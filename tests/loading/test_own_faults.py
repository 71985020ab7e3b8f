"""The faults that a file shows by itself."""

import io
import json
import random
import re
import zipfile

import pytest

from tests.building import zipped
from tests.loading.cases import (
    ARCHIVE_CASES,
    COMPILED,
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
from treespec_lsp import Config
from treespec_lsp.analysis.analyse import analyse
from treespec_lsp.analysis.needs import file_needs, needs_rows
from treespec_lsp.formats.dispatch import read_stream
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.catalog import RULES

TABLE = "plain/data/weights/model_weights_config.json"
SIZE = b'"sizes": [{"as_expr": {"expr_str": "%s(Integer(9))"}}, '


def without(members, *suffixes):
    return zipped({name: data for name, data in members.items() if not name.endswith(suffixes)})


@pytest.mark.parametrize("rule", ARCHIVE_CASES)
def test_a_rule_without_an_example_in_text(rule, findings, tmp_path):
    file, flags = ARCHIVE_CASES[rule]
    flags = ["--python", fake_torch(tmp_path / "env"), *flags]

    (found,) = findings(file, *flags)

    assert (found["rule"], found["severity"]) == (rule, RULES[rule].severity)
    assert re.match(RULES[rule].message_pattern, found["message"])
    assert findings(PLAIN, *flags) == []


@pytest.mark.parametrize(
    ("file", "rule", "cause"),
    [
        (ODD / "meta.pt2", "empty-weights", "'lin.weight' and 1 more have no data: the device is"),
        (ODD / "fake.pt2", "empty-weights", "computes with zeros"),
        (
            edited(
                RELEASES / "2.8/plain.pt2", b"_tensor_v2", b"_meta_tensor_no_storage", "ts/model.pt"
            ),
            "empty-weights",
            "meta",
        ),
        (ODD / "subclass_weight.pt2", "unimportable-name", "'hv_quant.Wrapped', which a pickled"),
        (ODD / "weight_odd_size.pt2", "unreadable-file", "49 bytes, and 'lin.weight' needs a mul"),
        (ODD / "crc_flat.pt2", "unreadable-file", "'serialized_state_dict.pt' is truncated or"),
        (ODD / "other_name.pt2", "unloadable-program", "named 'encoder' instead of 'model'"),
        (edited(PLAIN, b"lin.bias", b"b", TABLE), "unloadable-program", "takes 'lin.bias', which"),
        (without(members_of(PLAIN), TABLE), "unreadable-file", "config.json' is missing"),
        (REPORTED / "submodule_name.pt2", "unloadable-program", "'m.heads,fine'"),
        (
            edited(PLAIN, b'"sizes": [', SIZE % b"OpaqueUnaryFn_sqrt", "model.json"),
            "unloadable-program",
            "OpaqueUnaryFn_sqrt",
        ),
        (REPORTED / "quantized_op.pt2", "unknown-operator", "torch.ao.quantization.fx._decomposed"),
        (
            without(members_of(PLAIN) | {"plain/extra/models/a.json": "{}"}, "/model.json"),
            "unreadable-file",
            "holds no program",
        ),
        (without(package_members(), ".so"), "unreadable-file", "'model' has no library"),
        (without(package_members(), ".so", ".json"), "unreadable-file", "library and no metadata"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("flags", [[], ["--weights"]], ids=["", "weights"])
def test_one_fault_gives_one_diagnostic_with_its_cause(file, rule, cause, flags, findings):
    (found,) = findings(file, *flags)

    assert found["rule"] == rule
    assert cause in found["message"]
    assert found["help"]


def test_a_pickled_weight_is_fine_where_its_class_is(findings, write):
    write("treespec.toml", "")
    write("hv_quant.py", "class Wrapped: ...")

    assert findings((ODD / "subclass_weight.pt2").read_bytes()) == []


def test_a_package_of_sources_is_compiled_by_its_loader(findings):
    members = package_members() | {f"{COMPILED}.wrapper_compile_flags.json": "{}"}

    assert findings(without(members, ".so")) == []


def test_only_weights_reads_the_weights(findings):
    assert findings(ODD / "crc_weight.pt2") == []

    (found,) = findings(ODD / "crc_weight.pt2", "--weights")

    assert re.match(r"the weight 'lin\.weight' in '.+/weight_0' does not match", found["message"])


class Counted(io.BytesIO):
    """Notes where each read starts, and how long it is."""

    def __init__(self, data):
        super().__init__(data)
        self.reads = []

    def read(self, size=-1):
        start, data = self.tell(), super().read(size)
        self.reads.append((start, len(data)))
        return data


def test_no_weight_is_touched_and_no_large_pickle_or_library_is_read_whole():
    members, large = members_of(PLAIN), bytes(1 << 20)
    table = json.loads(members[TABLE])["config"]
    table |= {f"w{n}": table["lin.bias"] | {"path_name": f"w{n}"} for n in range(100)}
    members[TABLE] = json.dumps({"config": table})
    samples = io.BytesIO(members["plain/data/sample_inputs/model.pt"])
    with zipfile.ZipFile(samples, "a") as inner:
        inner.writestr("archive/data/large", large)
    members["plain/data/sample_inputs/model.pt"] = samples.getvalue()
    for name, data in package_members(elf_library(padding=len(large))).items():
        members[name.replace("root/", "plain/")] = data
    weights = {f"plain/data/weights/w{n}": bytes(8000) for n in range(100)}
    file = Counted(zipped(weights | members))

    archive = list(read_stream("model.pt2", file))[-1].archive

    assert len(archive.exported[0].weights) == 102
    assert archive.exported[0].samples == ([], ["cpu"], True)
    assert archive.compiled[0].library_versions == {"GLIBC": "2.34", "GLIBCXX": "3.4.29"}
    assert not [start for start, _ in file.reads if 0 < start < 800_000]
    assert sum(length for _, length in file.reads) < 150_000


def test_damage_anywhere_in_a_graph_a_table_or_a_library_raises_nothing():
    rng, project = random.Random(20), Project(Config(torch=["2.6", "2.13"], device="cpu"))
    junk = [None, True, -1, 10**30, 0.5, "", "x", [], [[]], [None], {}, {"as_graph": 1}]

    def damaged(value):
        if isinstance(value, dict | list) and value and rng.random() < 0.9:
            key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
            value[key] = damaged(value[key])
            return value
        return rng.choice(junk)

    cond = members_of(RELEASES / "2.13/cond.pt2")
    targets = [(cond, "cond/models/model.json"), (members_of(PLAIN), TABLE)]
    files = [
        zipped(members | {name: json.dumps(damaged(json.loads(members[name])))})
        for members, name in targets * 60
    ]
    for _ in range(50):
        library = bytearray(elf_library())
        library[rng.randrange(len(library))] = rng.choice([0, 1, 127, 255])
        files.append(zipped(package_members(bytes(library))))

    rules = set()
    for file in files:
        documents = list(read_stream("model.pt2", io.BytesIO(file)))
        rules |= {each.rule for part in documents for each in analyse(part, project).diagnostics}
        assert needs_rows(file_needs(documents, project))

    assert {"incompatible-release", "unreadable-file"} <= rules
