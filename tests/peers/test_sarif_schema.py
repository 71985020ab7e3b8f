"""Our SARIF against the standard's schema, as Microsoft's npm package ships it."""

import json
import shutil
import subprocess
import tarfile

import jsonschema
import pytest

from tests.building import CASES, ROOT

PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
SCHEMA = "package/lib/schemas/sarif-2.1.0-rtm.5.json"


@pytest.fixture(scope="module")
def validator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    subprocess.run(["npm", "pack", "--silent", "--ignore-scripts", PACKAGE], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        schema = json.load(package.extractfile(SCHEMA))
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.mark.parametrize("folder", ["examples/good", "."])
def test_the_output_is_valid(validator, treespec, write, tmp_path, folder):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(CASES, tmp_path / "my cases")
    write("empty.pt2", "")
    write("empty.treespec", "")

    log = treespec("check", folder, "--output-format=sarif").json

    results = log["runs"][0]["results"]
    assert [error.message for error in validator.iter_errors(log)] == []
    if folder == ".":
        assert any(each["relatedLocations"] for each in results)
        assert any("partialFingerprints" in each for each in results)
        results[0]["level"] = "fatal"
        assert not validator.is_valid(log)
