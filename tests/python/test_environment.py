"""Finding the environment, and packages in it, by reading alone."""

import sys
from pathlib import Path

import pytest

from tests.discovery.workspace import SITE, TRANSFORMERS, known_types, make_config, write_files
from treespec_lsp.config import Config, SettingsError
from treespec_lsp.discovery import KnownTypes
from treespec_lsp.python.environment import find_environment
from treespec_lsp.rules.framework.type_wording import description

ACME = """$TORCH
class A: ...
pytree.register_pytree_node(A, *F, serialized_type_name="acme.A")
"""


def test_the_order_of_preference(tmp_path, monkeypatch):
    for name in ("setting", "virtual", "conda", ".venv"):
        (tmp_path / name / "lib/python3.12/site-packages").mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "virtual"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert find_environment(Config(root=tmp_path, python="setting")).prefix.name == "setting"
    for variable, name in (("VIRTUAL_ENV", "virtual"), ("CONDA_PREFIX", "conda")):
        assert find_environment(Config(root=tmp_path)).prefix.name == name
        monkeypatch.delenv(variable)
    assert find_environment(Config(root=tmp_path)).prefix.name == ".venv"
    assert find_environment(Config(root=tmp_path / "conda")).prefix == Path(sys.prefix)


@pytest.mark.parametrize(
    ("interpreter", "site"),
    [
        ("bin/python", "lib/python3.12/site-packages"),
        ("bin/python3.12", "lib/python3/dist-packages"),
        ("Scripts/python.exe", "Lib/site-packages"),
        ("python.exe", "Lib/site-packages"),
    ],
)
def test_an_interpreter_leads_to_its_packages(tmp_path, interpreter, site):
    write_files(tmp_path / "other", f"#- {interpreter}\n#- {site}/acme.py\n{ACME}")
    config = Config(root=tmp_path / "project", python=tmp_path / "other" / interpreter)
    assert KnownTypes(config).lookup("acme.A", "torch").registration.module == "acme"


@pytest.mark.parametrize("is_included", [True, False])
def test_system_packages_count_if_the_environment_includes_them(tmp_path, is_included):
    write_files(tmp_path, f"#- base/lib/python3.11/site-packages/acme.py\n{ACME}")
    config = make_config(tmp_path / "project")
    (tmp_path / "project/env/pyvenv.cfg").write_text(
        f"home = {tmp_path / 'base/bin'}\ninclude-system-site-packages = {is_included}\n"
    )
    status = KnownTypes(config).lookup("acme.A", "torch").status
    assert status == ("registered" if is_included else "unregistered")


@pytest.mark.parametrize(
    "install",
    [
        "#- $SITE/acme.pth\n# A comment.\n{source}\n",
        "#- $SITE/acme.pth\nimport __editable___acme_finder; __editable___acme_finder.install()\n"
        "#- $SITE/__editable___acme_finder.py\nMAPPING: dict[str, str] = {{'acme': {package!r}}}\n",
        "#- $SITE/acme.pth\nimport _editable_impl_acme\n"
        "#- $SITE/_editable_impl_acme.py\nF.install()\nF.map_module('acme', {file!r})\n",
    ],
)
def test_editable_installs(tmp_path, install):
    write_files(tmp_path, f"#- checkout/acme/__init__.py\n{ACME}")
    package = tmp_path / "checkout/acme"
    files = install.format(
        source=package.parent, package=str(package), file=str(package / "__init__.py")
    )
    assert (
        known_types(tmp_path / "project", files).lookup("acme.A", "torch").registration.module
        == "acme"
    )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("missing", "does not exist"), ("notes.txt", "is neither"), ("env/lib", "is neither")],
)
def test_a_bad_python_setting_names_its_cause(tmp_path, setting, cause):
    types = known_types(tmp_path, "#- notes.txt\n", python=setting)
    for ask in (types.validate, lambda: types.lookup("x.Y", "torch"), types.warm):
        with pytest.raises(SettingsError, match=f"'python' setting names .*, which {cause}"):
            ask()


def test_a_name_leads_to_its_own_files_and_no_others(tmp_path, monkeypatch):
    types = known_types(tmp_path, f"{TRANSFORMERS}#- $SITE/acme.py\n{ACME}")
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    info = types.lookup("transformers.modeling_outputs.BaseModelOutput", "torch")
    assert description(info) == (
        "Registered by `import transformers.modeling_outputs` (transformers/modeling_outputs.py:4)."
    )
    assert {path.relative_to(tmp_path / SITE / "transformers").as_posix() for path in read} == {
        "modeling_outputs.py",
        "utils/__init__.py",
        "utils/generic.py",
    }
    types.lookup("transformers.modeling_outputs.Nothing", "torch")
    assert tmp_path / SITE / "acme.py" not in read


def test_a_folder_of_data_does_not_hide_a_package(tmp_path):
    types = known_types(tmp_path, f"#- acme/notes.txt\n#- $SITE/acme/__init__.py\n{ACME}")
    assert types.lookup("acme.A", "torch").status == "registered"
