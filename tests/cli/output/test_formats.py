import json
import re
import shutil
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.building import (
    LEAF,
    ROOT,
    diagnostics,
    dict_of,
    litdata_index,
    node,
    program_json,
    pt2,
    root_signature,
    torch_spec,
)
from tests.platforms import IS_WINDOWS
from treespec_lsp import Report
from treespec_lsp.cli.output import github, junit, sarif
from treespec_lsp.cli.output.terminal import Palette

BAD = torch_spec(node("builtins.dict", "[7, 7]", LEAF, LEAF))
COLUMN = BAD.rindex("7") + 1
HOSTILE = "`<b>&[x](y)\x1b[2J\x9b\u202e\ud800\r\n::error::boo ##[error] %0A"


def test_concise(treespec, write):
    write("s.json", BAD)

    out = treespec("check", "--output-format=concise").out

    assert out == f"s.json:1:{COLUMN}: error[duplicate-key] the key 7 appears twice\n"


def test_github(treespec, write, tmp_path):
    write("a,b:c%.json", BAD)
    shutil.copy(ROOT / "examples/broken/model.pt2", tmp_path)

    plain, archived = treespec("check", "--output-format=github").out.splitlines()[:2]

    assert plain == (
        f"::error title=treespec (duplicate-key),file=a%2Cb%3Ac%25.json,line=1,endLine=1,"
        f"col={COLUMN},endColumn={COLUMN + 1}::the key 7 appears twice"
        "%0Ahelp: only the last child under it survives"
    )
    assert ",file=model.pt2::" in archived
    assert "model/models/model.json:1:" in archived


def test_sarif(treespec, write):
    write("my specs/s.json", BAD)

    log = treespec("check", "--output-format=sarif").json

    (run,) = log["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (log["version"], run["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    assert place["artifactLocation"]["uri"] == "my%20specs/s.json"
    assert (place["region"]["startColumn"], place["region"]["endColumn"]) == (COLUMN, COLUMN + 1)


@pytest.mark.parametrize(("text", "failures"), [(BAD, 1), (torch_spec(LEAF), 0)])
def test_junit(treespec, write, text, failures):
    write("s.json", text)

    suites = ElementTree.fromstring(treespec("check", "--output-format=junit").out)

    assert len(suites.findall("testsuite/testcase")) == int(suites.get("tests")) == 1
    assert len(suites.findall(".//failure")) == int(suites.get("failures")) == failures


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"check --output-format={name}"
            for name in ("full", "concise", "json", "github", "sarif", "junit")
        ),
        "show .",
        "show . --leaves",
        "types .",
        "diff other.json record.json",
        "format --check",
    ],
)
def test_text_from_a_file_stays_text(treespec, write, command):
    fields = json.dumps([[HOSTILE], []])
    twice = node("builtins.dict", json.dumps([HOSTILE, HOSTILE]), LEAF, LEAF)
    name = "##[error]\x85.json" if IS_WINDOWS else "::error::\x1b\n.json"
    write(name, torch_spec(dict_of({HOSTILE: node(HOSTILE, fields, twice)})))
    write("record.json", torch_spec(node(f"::{HOSTILE}", fields, dict_of({HOSTILE: LEAF}))))
    write("other.json", torch_spec(node(f"::{HOSTILE}", fields, dict_of(a=LEAF))))

    _, out, err = treespec(*command.split())

    lines = (out + err).split("\n")
    assert "error::" in out or (IS_WINDOWS and "[error]" in out)
    assert all(line.isprintable() for line in lines)
    if "github" in command:
        assert all(
            re.match(r"::error title=treespec \([a-z-]+\),", line) for line in out.splitlines()
        )
    else:
        assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)
    if "junit" in command:
        assert not ElementTree.fromstring(out).findall(".//b")
    if "sarif" in command:
        assert "](y)" not in out


def places(result):
    locations = [*result["locations"], *result["relatedLocations"]]
    return [each["physicalLocation"] for each in locations]


@pytest.mark.parametrize(
    ("start", "path", "marker"),
    [
        ("repo/job", "data", "repo/.git"),
        ("repo/job", "{}/repo/job/data", "repo/.git/HEAD"),
        ("repo/job/data", "../data", "repo/.git/HEAD"),
        (".", "repo/job", "repo/.git/HEAD"),
        ("repo/job", "data", None),
    ],
)
def test_paths_start_at_the_repository(treespec, write, tmp_path, monkeypatch, start, path, marker):
    write("repo/job/data/0.index.json", litdata_index(dict_of(a=LEAF), ["int"]))
    write("repo/job/data/1.index.json", litdata_index(dict_of(b=LEAF), ["int"]))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path if marker else tmp_path / "repo"))
    if marker:
        write(marker, "")
    monkeypatch.chdir(start)

    annotation = treespec("check", path.format(tmp_path), "--output-format=github").out
    (run,) = treespec("check", path.format(tmp_path), "--output-format=sarif").json["runs"]

    assert ",file=job/data/1.index.json," in annotation
    assert [each["artifactLocation"]["uri"] for each in places(run["results"][0])] == [
        "job/data/1.index.json",
        "job/data/0.index.json",
    ]


def test_a_finding_in_an_archive_has_a_lasting_fingerprint_and_no_region(treespec, write):
    program = program_json()
    root_signature(program).update(in_spec=BAD, out_spec=BAD)
    write("cut.pt2", pt2(model=program)[:100])

    def fingerprints(archive):
        write("model.pt2", archive)
        results = treespec("check", "--output-format=sarif").json["runs"][0]["results"]
        assert not any("region" in place for each in results for place in places(each))
        return [each["partialFingerprints"]["primaryLocationLineHash"] for each in results]

    first = fingerprints(pt2(model=program))

    assert len(first) == len(set(first)) >= 3
    assert fingerprints(pt2(model={"moved": "by a new export"} | program)) == first


def test_sarif_stays_under_githubs_limit_and_keeps_the_errors(capsys):
    (error,) = diagnostics(BAD)
    warnings = [replace(error, severity="warning")] * 25_000

    sarif.render(Report(diagnostics=[*warnings, error], omitted=5), Palette(sys.stdout))

    out, err = capsys.readouterr()
    (run,) = json.loads(out)["runs"]
    assert (len(run["results"]), run["properties"]["omitted"]) == (24_999, 7)
    assert run["results"][0]["level"] == "error"
    assert "Left out 2 results" in err


@pytest.mark.parametrize("module", [github, junit, sarif])
def test_a_report_may_name_a_kind_of_change_in_place_of_a_rule(capsys, module):
    change = replace(diagnostics(BAD)[0], rule="key-removed")

    module.render(Report(diagnostics=[change]), Palette(sys.stdout))

    out = capsys.readouterr().out
    assert "key-removed" in out
    if module is sarif:
        (run,) = json.loads(out)["runs"]
        assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["id"] == "key-removed"
