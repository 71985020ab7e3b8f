"""Finding the environment, and packages in it, by reading alone."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.platforms import IS_WINDOWS
from tests.registrations.workspace import (
    SITE,
    TRANSFORMERS,
    known_types,
    make_config,
    torch_spec,
    write_files,
)
from treespec_lsp.cli import main
from treespec_lsp.config import Config, SettingsError
from treespec_lsp.pysource.environment import find_environment
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.rules.framework.type_wording import description

ACME = """$TORCH
class A: ...
pytree.register_pytree_node(A, *F, serialized_type_name="acme.A")
"""
PROGRAM = "python3.exe" if IS_WINDOWS else "python3"


def test_the_order_of_preference(tmp_path, monkeypatch):
    for name in ("setting", "virtual", "conda", ".venv"):
        (tmp_path / name / "lib/python3.12/site-packages").mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "virtual"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert find_environment(Config(root=tmp_path, python="setting")).prefix.name == "setting"
    for variable, name in (("VIRTUAL_ENV", "virtual"), ("CONDA_PREFIX", "conda")):
        found = find_environment(Config(root=tmp_path))
        assert (found.prefix.name, found.origin) == (name, variable)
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


def test_the_projects_environment_beats_conda_base_and_that_of_pre_commit(tmp_path, monkeypatch):
    for name in ("conda", "py_env-python3", ".venv"):
        write_files(tmp_path / name, "#- lib/python3.12/site-packages/a.py\n#- pyvenv.cfg\n")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "py_env-python3"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    for root in (tmp_path, tmp_path / "packages/member"):
        assert find_environment(Config(root=root)).prefix == tmp_path / ".venv"
    shutil.rmtree(tmp_path / ".venv")
    assert find_environment(Config(root=tmp_path)).prefix == tmp_path / "conda"


@pytest.mark.parametrize(
    ("files", "variable", "version"),
    [
        ("", "", "3.11.2"),
        ("#- project/.python-version\n# Ours.\n3.12\n", "", "3.12.10"),
        ("#- .python-version\n3.9\n3.12.9\n", "", "3.12.9"),
        ("#- project/.python-version\n3.12\n", "3.11.2", "3.11.2"),
    ],
)
def test_a_shim_of_pyenv(tmp_path, monkeypatch, files, variable, version):
    write_files(tmp_path, f"#- pyenv/shims/python3\n#- pyenv/version\n3.11.2\n{files}")
    for each in ("3.11.2", "3.12.9", "3.12.10"):
        prefix = tmp_path / "pyenv/versions" / each
        write_files(prefix, f"#- bin/{PROGRAM}\n#- lib/python{each[:4]}/site-packages/a.py\n")
        (prefix / "bin" / PROGRAM).chmod(0o755)
    monkeypatch.setenv("PYENV_VERSION", variable)
    config = Config(root=tmp_path / "project", python=tmp_path / "pyenv/shims/python3")
    assert find_environment(config).prefix.name == version
    monkeypatch.setenv("PYENV_VERSION", "2.7")
    with pytest.raises(SettingsError, match=r"not installed or has no python3: 2\.7"):
        find_environment(config)


@pytest.mark.parametrize(
    ("settings", "is_seen"),
    [(None, True), ("home = /none", False), ("include-system-site-packages = true", True)],
)
def test_the_user_site(tmp_path, monkeypatch, settings, is_seen):
    write_files(tmp_path, f"#- home/.local/lib/python3.11/site-packages/acme.py\n{ACME}")
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("PYTHONUSERBASE", "PYTHONNOUSERSITE"):
        monkeypatch.delenv(name, raising=False)
    config = make_config(tmp_path / "project")
    (config.root / "env/pyvenv.cfg").write_text(settings or "")
    assert (KnownTypes(config).lookup("acme.A", "torch").status == "registered") == is_seen


def test_the_user_site_of_an_installation_on_windows(tmp_path, monkeypatch):
    files = "#- base/python.exe\n#- base/python3.dll\n#- base/python311.dll\n"
    files += "#- base/Lib/site-packages/README.txt\n"
    write_files(tmp_path, f"{files}#- data/Python/Python311/site-packages/acme.py\n{ACME}")
    monkeypatch.setenv("APPDATA", str(tmp_path / "data"))
    for name in ("PYTHONUSERBASE", "PYTHONNOUSERSITE"):
        monkeypatch.delenv(name, raising=False)
    for program in ("python.exe", "python"):
        config = Config(root=tmp_path / "project", python=tmp_path / "base" / program)
        assert KnownTypes(config).lookup("acme.A", "torch").status == "registered"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_an_editable_install_in_a_folder_that_is_not_ascii(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")
    write_files(tmp_path, f"#- José/acme.py\n{ACME}")
    config = make_config(tmp_path / "project")
    (config.root / SITE / "acme.pth").write_text(f"{tmp_path / 'José'}\n", encoding)
    assert KnownTypes(config).lookup("acme.A", "torch").status == "registered"


def test_the_flag_takes_a_command_on_the_path(tmp_path, monkeypatch, capsys):
    write_files(
        tmp_path, f"#- other/bin/{PROGRAM}\n#- other/lib/python3.12/site-packages/acme.py\n{ACME}"
    )
    write_files(tmp_path, f"#- project/a.json\n{torch_spec('acme.A', 'null')}\n")
    (tmp_path / "other/bin" / PROGRAM).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "other/bin"))
    monkeypatch.chdir(tmp_path / "project")
    assert main(["types", "a.json", "--python", "python3"]) == 0
    assert "`import acme`" in capsys.readouterr().out
