"""Finds a Python environment's import path by reading its files. Nothing is run."""

import ast
import logging
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from treespec_lsp.config import Config, SettingsError, resolve_path

_log = logging.getLogger(__name__)

# The import hooks of editable installs: setuptools keeps a dict, and `editables` makes calls.
_SETUPTOOLS_MAPPING = re.compile(r"^MAPPING\b[^=\n]*=\s*(\{.*\})\s*$", re.MULTILINE)
_EDITABLES_MAPPING = re.compile(r"\.map_module(\(.*\))\s*$", re.MULTILINE)


@dataclass
class Environment:
    """Where an interpreter looks for modules.

    Attributes:
        folders: The import path after the standard library.
        redirects: The folder or file of each module that an editable install's hook serves.
    """

    prefix: Path
    interpreter: Path
    standard_library: Path
    folders: list[Path] = field(default_factory=list)
    redirects: dict[str, Path] = field(default_factory=dict)


def find_environment(config: Config) -> Environment:
    """The `python` setting, else an active environment, the project's `.venv`, or our own."""
    if config.python is not None:
        return _configured_environment(config, os.fspath(config.python))
    active = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")]
    for prefix in [*filter(None, active), ".venv"]:
        if environment := _read_environment(resolve_path(config, prefix)):
            return environment
    own = Environment(Path(sys.prefix), Path(sys.executable), Path(sysconfig.get_path("stdlib")))
    # The first entry of sys.path is wherever we were started, which says nothing of the project.
    for entry in map(Path, sys.path):
        if entry.name in ("site-packages", "dist-packages"):
            _add_site_folder(own, entry)
    return own


def _configured_environment(config: Config, setting: str) -> Environment:
    path = resolve_path(config, setting)
    if not os.path.lexists(path) and os.sep not in setting and (found := shutil.which(setting)):
        path = Path(found).absolute()
    if not os.path.lexists(path):
        raise SettingsError(f"the 'python' setting names {path}, which does not exist")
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


def _read_environment(prefix: Path, interpreter: Path | None = None) -> Environment | None:
    lines = (line.partition("=") for line in _read(prefix / "pyvenv.cfg").splitlines())
    settings = {key.strip().lower(): value.strip() for key, _, value in lines}
    hints = [settings.get("version", ""), settings.get("version_info", "")]
    if interpreter:
        hints += [interpreter.name, Path(os.path.realpath(interpreter)).name]
    version = next((found[0] for hint in hints if (found := re.search(r"3\.\d+", hint))), "3.")
    sites = _site_folders(prefix, version)
    if not sites:
        return None
    bases = [prefix]
    if home := settings.get("home"):
        bases = [Path(home).parent, Path(home)]
        if settings.get("include-system-site-packages", "").lower() == "true":
            sites += [site for base in bases for site in _site_folders(base, version)]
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
        next(libraries, Path(sysconfig.get_path("stdlib"))),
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


def _add_site_folder(environment: Environment, site: Path) -> None:
    environment.folders.append(site)
    for listing in sorted(site.glob("*.pth")):
        for line in map(str.strip, _read(listing).splitlines()):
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
        _log.info("passing over the editable install %s: %s", hook, error)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    except OSError:
        return ""
