"""`treespec types`, and the promise that analysis runs nothing."""

import json
import subprocess
import sys

import pytest

from tests.platforms import native
from tests.registrations.patterns import PROJECT
from tests.registrations.workspace import SITE, make_config, native_spec, torch_spec, write_files
from treespec_lsp.cli import main


@pytest.fixture
def types(tmp_path, monkeypatch, capsys):
    make_config(tmp_path, PROJECT + "#- treespec.toml\npython = 'env'\n")
    monkeypatch.chdir(tmp_path)

    def run(names, *options):
        for number, name in enumerate(names):
            write_files(tmp_path, f"#- specs/{number}.json\n{torch_spec(name, 'null')}\n")
        return main(["types", "specs", *options]), capsys.readouterr().out

    return run


def test_each_type_is_listed_once_with_its_origin(types):
    assert types(["loop.one", "guarded.Later", "loop.one", "builtins.list"]) == (
        0,
        "guarded.Later: conditional\n"
        "  Registered only when `shop.guarded.enable()` is called (src/shop/guarded.py:28).\n"
        "loop.one: registered\n"
        "  Registered by `import shop.loops` (src/shop/loops.py:18).\n",
    )


def test_json_output(types):
    status, output = types(["shop.Row", "shop.Rwo"], "--output-format", "json")
    keys = ("name", "status", "import", "location", "fields")
    assert status == 1
    assert [[each[key] for key in keys] for each in json.loads(output)["types"]] == [
        [
            "shop.Row",
            "registered",
            "shop.aliases",
            native("src/shop/aliases.py:41"),
            ["left", "right"],
        ],
        ["shop.Rwo", "unregistered", None, None, None],
    ]


def test_built_in_types_alone(types):
    assert types(["builtins.list"]) == (0, "No custom types: only built-in ones are needed.\n")


def test_a_name_stays_text(types):
    assert "\x1b" not in types(["\x1b[2J.Name"])[1]


# Runs the commands, and fails if one starts a process or opens a file that it should not.
_AUDITED = """
import sys
from treespec_lsp.cli import main
def audit(event, arguments):
    assert not event.startswith(("subprocess.", "os.exec", "os.fork", "os.system", "os.posix_sp"))
    assert not (event == "open" and str(arguments[0]).endswith(sys.argv[1])), arguments
sys.addaudithook(audit)
print([main([command, "specs"]) for command in ("check", "show", "types")])
"""


def run_audited(root, unread):
    command = [sys.executable, "-c", _AUDITED, unread]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_nothing_that_a_spec_or_a_setting_names_is_run(tmp_path):
    marker = tmp_path / "ran"
    effect = f"open({str(marker)!r}, 'w').close()"
    factory = {"default_factory_module": "trap", "default_factory_name": "A", "dict_context": []}
    enum = [{"__enum__": True, "fqn": "installed:A", "name": "B"}]
    specs = [
        torch_spec("trap.A", "null"),
        torch_spec("installed.A", "null"),
        torch_spec("collections.defaultdict", factory, 0),
        torch_spec("builtins.dict", json.dumps(enum)),
        torch_spec("trap:A", json.dumps({"_t": "seq", "p": "trap:A", "v": []}), 0),
        native_spec("collections.namedtuple", {"fields": [], "name": "trap:A"}, 0),
    ]
    module = f"{effect}\nimport treespec_core\n@treespec_core.dataclass\nclass A: ...\n"
    make_config(
        tmp_path,
        "#- treespec.toml\npython = 'env/bin/python'\nknown-types = ['trap.B']\n"
        f"#- env/bin/python\n#!/bin/sh\ntouch {marker}\n#- {SITE}/hook.pth\nimport os; {effect}\n"
        f"#- trap.py\n{module}#- {SITE}/installed.py\n{module}"
        + "".join(f"#- specs/{number}.json\n{text}\n" for number, text in enumerate(specs)),
    )
    (tmp_path / "env/bin/python").chmod(0o755)
    output = run_audited(tmp_path, "nothing")
    assert "trap.py:3" in output and "installed.py:3" in output
    assert output.endswith("[1, 0, 1]\n")
    assert not marker.exists()
    subprocess.run([sys.executable, "-c", "import trap"], cwd=tmp_path, capture_output=True)
    assert marker.exists()


def test_a_spec_of_built_in_types_reads_no_python(tmp_path):
    write_files(tmp_path, f"#- shop.py\n#- specs/a.json\n{torch_spec('builtins.list', 'null')}\n")
    assert run_audited(tmp_path, "shop.py").endswith("[0, 0, 0]\n")
