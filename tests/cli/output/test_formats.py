import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.building import LEAF, ROOT, dict_of, node, torch_spec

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
    write("::error::\x1b\n.json", torch_spec(dict_of({HOSTILE: node(HOSTILE, fields, twice)})))
    write("record.json", torch_spec(node(f"::{HOSTILE}", fields, dict_of({HOSTILE: LEAF}))))
    write("other.json", torch_spec(node(f"::{HOSTILE}", fields, dict_of(a=LEAF))))

    _, out, err = treespec(*command.split())

    lines = (out + err).split("\n")
    assert "error::" in out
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
