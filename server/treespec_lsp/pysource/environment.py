"""Finds a Python environment's import path by reading its files. Nothing is run."""

import ast
import locale
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from treespec_lsp.config import Config, SettingsError, resolve_path
from treespec_lsp.text.patterns import lazy_pattern

# The import hooks of editable installs: setuptools keeps a dict, and `editables` makes calls.
_SETUPTOOLS_MAPPING = lazy_pattern(r"^MAPPING\b[^=\n]*=\s*(\{.*\})\s*$", re.MULTILINE)
_EDITABLES_MAPPING = lazy_pattern(r"\.map_module(\(.*\))\s*$", re.MULTILINE)
_OWN_LIBRARY = Path(ast.__file__).parent

Origin = Literal["setting", "VIRTUAL_ENV", "CONDA_PREFIX", "project", "own"]


@dataclass
class Environment:
    """Where an interpreter looks for modules.

    Attributes:
        folders: The import path after the standard library.
        redirects: The folder or file of each module that an editable install's hook serves.
        origin: What chose it. A "project" has it in `.venv` or where uv is told to put it. With
            "own", no environment of the user's was found, so this is the one that we run in.
    """

    prefix: Path
    interpreter: Path
    standard_library: Path
    folders: list[Path] = field(default_factory=list)
    redirects: dict[str, Path] = field(default_factory=dict)
    origin: Origin = "setting"

    @property
    def is_our_own(self) -> bool:
        return self.origin == "own"


def find_environment(config: Config) -> Environment:
    """The `python` setting, else the environment that uv would choose, else our own."""
    if config.python is not None:
        return _configured_environment(config, os.fspath(config.python))
    for origin, prefix in _likely_prefixes(resolve_path(config, ".")):
        if environment := _read_environment(resolve_path(config, prefix)):
            environment.origin = origin
            return environment
    own = Environment(Path(sys.prefix), Path(sys.executable), _OWN_LIBRARY, origin="own")
    # The first entry of sys.path is wherever we were started, which says nothing of the project.
    for entry in map(Path, sys.path):
        if entry.name in ("site-packages", "dist-packages"):
            _add_site_folder(own, entry)
    return own


def _likely_prefixes(root: Path) -> Iterator[tuple[Origin, str | Path]]:
    active, conda = os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")
    # pre-commit activates the environment that it has made for the hook alone.
    if active and not Path(active).name.startswith("py_env-"):
        yield "VIRTUAL_ENV", active
    # Conda activates its base environment in every shell, so nobody has chosen that.
    is_base = conda and (
        os.environ.get("CONDA_DEFAULT_ENV") in ("base", "root")
        or os.environ.get("_CONDA_ROOT") == conda
        or os.path.isdir(Path(conda, "condabin"))
    )
    if conda and not is_base:
        yield "CONDA_PREFIX", conda
    yield "project", os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    for folder in root.parents:
        if os.path.isfile(folder / ".venv/pyvenv.cfg"):
            yield "project", folder / ".venv"
    if conda:
        yield "CONDA_PREFIX", conda


def _configured_environment(config: Config, setting: str) -> Environment:
    import shutil

    path = resolve_path(config, setting)
    if not os.path.lexists(path) and os.path.isfile(f"{path}.exe"):
        path = Path(f"{path}.exe")
    if not os.path.lexists(path) and os.sep not in setting and (found := shutil.which(setting)):
        path = Path(found).absolute()
    if not os.path.lexists(path):
        raise SettingsError(f"the 'python' setting names {path}, which does not exist")
    if path.parent.name == "shims":
        path = _behind_shim(path, resolve_path(config, "."))
    if path.is_dir():
        environment = _read_environment(path)
    else:
        # A virtual environment's interpreter is a link out of it, so the link itself comes first.
        places = [path, Path(os.path.realpath(path))]
        is_python = any(re.match(r"python|pypy", place.name, re.IGNORECASE) for place in places)
        prefixes = [prefix for place in places if is_python for prefix in place.parents[:2]]
        environment = next(filter(None, (_read_environment(each, path) for each in prefixes)), None)
    if environment is None:
        raise SettingsError(
            f"the 'python' setting names {path}, which is neither a Python environment nor its "
            "interpreter: it has no site-packages folder"
        )
    return environment


def _behind_shim(shim: Path, root: Path) -> Path:
    """The interpreter that a shim of pyenv would start in the folder `root`."""
    import glob
    import shutil

    pyenv = shim.parents[1]
    files = [*(parent / ".python-version" for parent in (root, *root.parents)), pyenv / "version"]
    listed = os.environ.get("PYENV_VERSION") or next(filter(None, map(_read, files)), "")
    versions = re.sub(r"#.*", "", listed).replace(":", " ").split() or ["system"]
    for version in versions:
        if version == "system":
            others = (entry for entry in os.get_exec_path() if Path(entry) != shim.parent)
            folders, search_path = [], os.pathsep.join(others)
        else:
            # "3.12" stands for the latest 3.12 that is installed.
            releases = pyenv.glob(f"versions/{glob.escape(version)}.[0-9]*")
            folders = sorted(
                releases, key=lambda release: [*map(int, re.findall(r"\d+", release.name))]
            )
            folders.append(pyenv / "versions" / version)
            search_path = os.pathsep.join(
                f"{release / 'bin'}{os.pathsep}{release}" for release in folders[::-1]
            )
        if found := shutil.which(shim.name.removesuffix(".bat"), path=search_path):
            return Path(found)
    raise SettingsError(
        f"the 'python' setting names {shim}, which stands for a version of pyenv that is not "
        f"installed or has no {shim.name}: {', '.join(versions)}"
    )


def _read_environment(prefix: Path, interpreter: Path | None = None) -> Environment | None:
    lines = (line.partition("=") for line in _read(prefix / "pyvenv.cfg").splitlines())
    settings = {key.strip().lower(): value.strip() for key, _, value in lines}
    hints = [settings.get("version", ""), settings.get("version_info", "")]
    if interpreter:
        hints += [interpreter.name, Path(os.path.realpath(interpreter)).name]
    # An installation on Windows has its version only in the name of its library.
    for library in prefix.glob("python3[0-9]*.dll"):
        hints.append(library.stem.replace("python3", "3."))
    version = next((found[0] for hint in hints if (found := re.search(r"3\.\d+", hint))), "3.")
    sites = _site_folders(prefix, version)
    if not sites:
        return None
    bases = [prefix]
    if home := settings.get("home"):
        bases = [Path(home).parent, Path(home)]
    if not settings:
        sites = _user_site_folders(version, sites) + sites
    elif settings.get("include-system-site-packages", "").lower() == "true":
        system = [site for base in bases for site in _site_folders(base, version)]
        sites += _user_site_folders(version, sites) + system
    libraries = (
        marker.parent
        for base in bases
        for pattern in (f"lib*/python{version}*/os.py", "Lib/os.py")
        for marker in base.glob(pattern)
    )
    names = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
    programs = (prefix / name for name in names if (prefix / name).is_file())
    environment = Environment(
        prefix,
        interpreter or next(programs, prefix / names[0]),
        next(libraries, _OWN_LIBRARY),
    )
    for site in sites:
        _add_site_folder(environment, site)
    return environment


def _site_folders(prefix: Path, version: str) -> list[Path]:
    patterns = (
        f"lib*/py*{version}*/site-packages",
        "Lib/site-packages",
        # Debian keeps its own packages apart from those that pip installs.
        f"local/lib/python{version}*/dist-packages",
        f"lib/python{version}*/dist-packages",
        "lib/python3/dist-packages",
    )
    try:
        return [folder for pattern in patterns for folder in sorted(prefix.glob(pattern))]
    except OSError:
        return []


def _user_site_folders(version: str, sites: list[Path]) -> list[Path]:
    """Where `pip install --user` puts packages, on each system."""
    named = (re.fullmatch(r"python(3\.\d+)", site.parent.name) for site in sites)
    version = version if version != "3." else next((match[1] for match in named if match), "")
    if not version or os.environ.get("PYTHONNOUSERSITE"):
        return []
    base, home = os.environ.get("PYTHONUSERBASE"), os.path.expanduser("~")
    windows = base or Path(os.environ.get("APPDATA", home), "Python")
    folders = (
        Path(base or f"{home}/.local", f"lib/python{version}/site-packages"),
        Path(base or f"{home}/Library/Python/{version}", "lib/python/site-packages"),
        Path(windows, f"Python{version.replace('.', '')}/site-packages"),
    )
    return [folder for folder in folders if os.path.isdir(folder)]


def _add_site_folder(environment: Environment, site: Path) -> None:
    environment.folders.append(site)
    for listing in sorted(site.glob("*.pth")):
        for line in map(str.strip, _read_path_file(listing).splitlines()):
            if hook := re.match(r"import\s+(\w*editable\w*)", line):
                environment.redirects.update(_redirects(site / f"{hook[1]}.py"))
            elif line and not line.startswith(("#", "import ", "import\t")):
                environment.folders.append(Path(os.path.normpath(site / line)))


def _redirects(hook: Path) -> Iterator[tuple[str, Path]]:
    text = _read(hook)
    try:
        pairs = [ast.literal_eval(call) for call in _EDITABLES_MAPPING.findall(text)]
        for mapping in _SETUPTOOLS_MAPPING.findall(text):
            pairs += ast.literal_eval(mapping).items()
        for name, target in pairs:
            path = Path(target)
            yield name, path.parent if path.stem == "__init__" else path.with_suffix("")
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        import logging

        logging.getLogger(__name__).info("skipping the editable install %s: %s", hook, error)


def _read_path_file(path: Path) -> str:
    """As `site` reads a `.pth`: in UTF-8, or else in the system's encoding, which pip may write."""
    try:
        return path.read_text("utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError:
        return path.read_text(locale.getencoding(), "replace")
    except OSError:
        return ""


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError:
        return ""
