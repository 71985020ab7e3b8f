"""Maps module names to files and back, the way the import system would."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from treespec_lsp.config import Config, resolve_path, source_folders
from treespec_lsp.files.walk import Patterns, walk
from treespec_lsp.pysource.environment import Environment
from treespec_lsp.pysource.imports import absolute_name
from treespec_lsp.pysource.source import PYTHON_SUFFIXES

_COMPILED_SUFFIXES = (".so", ".pyd", ".pyc")


@dataclass(frozen=True)
class Location:
    """Where a module is. A compiled module has no `file`; nor has a namespace package."""

    file: Path | None = None
    folders: tuple[Path, ...] = ()

    @property
    def is_compiled(self) -> bool:
        return self.file is None and not self.folders

    def package(self, name: str) -> str:
        """Where the relative imports of the module start, if it is imported as `name`."""
        return name if self.folders else name.rpartition(".")[0]

    @classmethod
    def of_file(cls, path: Path) -> "Location":
        return cls(path, (path.parent,) if path.name == "__init__.py" else ())


class Finder:
    """Looks in the workspace, then the standard library, then the installed packages.

    It reads no file, so it stays valid until one appears or disappears.

    Args:
        unsaved: Files that exist only in the editor.
        workspace_files: The Python files of the workspace, if they are known already.
    """

    def __init__(
        self,
        config: Config,
        environment: Environment,
        unsaved: Collection[Path] = (),
        workspace_files: Iterable[Path] | None = None,
    ) -> None:
        self.environment = environment
        self.unsaved = unsaved
        self.root = resolve_path(config, ".")
        self._roots = source_folders(config)
        self._exclude = config.exclude
        self._listings: dict[Path, frozenset[str]] = {}
        self._in_workspace: dict[Path, bool] = {}
        self._found: dict[tuple[str, Path | None], Location | None] = {}
        self._found_in: dict[tuple[tuple[Path, ...], str], Location | None] = {}
        self._packages: dict[str, dict[Path, str]] = {}
        self._sought_names: set[str] = set()
        self._workspace_files = None if workspace_files is None else _sorted(workspace_files)

    def find(self, name: str, importer: Path | None = None) -> Location | None:
        """The module `name`, as the file `importer` would get it."""
        if (name, importer) not in self._found:
            self._found[name, importer] = self._find(name, importer)
        return self._found[name, importer]

    def find_all(self, name: str) -> list[Location]:
        """Every file that `name` can stand for, since scripts in two folders may share a name."""
        first = self.find(name)
        if first is None or first.file is None or not self.is_workspace(first.file):
            return [first] if first else []
        return list(dict.fromkeys([first, *self._find_loose(name.split("."))]))

    def name_of(self, path: Path) -> str:
        """The likeliest module name of a file in the workspace."""
        if path.suffix.lower() == ".ipynb":
            return "__main__"
        roots = [root for root in self._roots if path.is_relative_to(root)]
        root = max(roots, key=lambda each: len(each.parts), default=path.parent)
        while self._is_package(root) and root.name.isidentifier():
            root = root.parent
        for folder in path.parents[: len(path.parts) - len(root.parts) - 1]:
            if not folder.name.isidentifier() or (
                folder.name == "src" and not self._is_package(folder)
            ):
                root = folder
                break
        return _module_name(path.relative_to(root))

    def package_of(self, path: Path) -> str:
        """Where the relative imports of a file in the workspace start."""
        return Location.of_file(path).package(self.name_of(path))

    def absolute_name(self, dotted: str, importer: Path) -> str:
        """What a name that may start with dots means in a file of the workspace."""
        return absolute_name(dotted, self.package_of(importer))

    def import_name(self, path: Path, importer: Path) -> str:
        """The name by which `importer` imports a file. A script's own folder comes first."""
        is_script = not self._is_package(importer.parent)
        if is_script and path.is_relative_to(importer.parent):
            name = _module_name(path.relative_to(importer.parent))
            if all(part.isidentifier() for part in name.split(".")) and "src" not in name.split(
                "."
            ):
                return name
        return self.name_of(path)

    def is_workspace(self, path: Path) -> bool:
        if path not in self._in_workspace:
            self._in_workspace[path] = (
                {"site-packages", "dist-packages"}.isdisjoint(path.parts)
                and any(path.is_relative_to(root) for root in self._roots)
                and not path.is_relative_to(self.environment.standard_library)
            )
        return self._in_workspace[path]

    def is_installed(self, package: str) -> bool:
        """Whether a top-level name is found outside the workspace and the standard library."""
        location = None if package in sys.stdlib_module_names else self.find(package)
        places = [location.file, *location.folders] if location else []
        return any(place and not self.is_workspace(place) for place in places)

    def is_own_or_standard(self, path: Path) -> bool:
        is_standard = path.is_relative_to(self.environment.standard_library)
        return self.is_workspace(path) or (is_standard and "site-packages" not in path.parts)

    @property
    def workspace_files(self) -> dict[Path, None]:
        """The Python files of the workspace, as an ordered set."""
        if self._workspace_files is None:
            self._workspace_files = _sorted(self.list_workspace())
        return self._workspace_files

    @property
    def has_listed_workspace(self) -> bool:
        return self._workspace_files is not None

    def list_workspace(self, within: Path | None = None) -> set[Path]:
        """The workspace's Python files as they are now: all, or those at or under one path."""
        exclude = Patterns.compile(self.root, self._exclude) if self._exclude else None
        found = {path for path in self.unsaved if self.is_workspace(path)}
        for root in self._roots:
            if within is None or root.is_relative_to(within):
                found.update(walk(root, exclude))
            elif within.is_relative_to(root):
                found.update(walk(root, exclude, within=within))
        return {
            path
            for path in found
            if path.name.endswith(PYTHON_SUFFIXES) and (not within or path.is_relative_to(within))
        }

    def package_files(self, package: str) -> dict[Path, str]:
        """The files of an installed package, with their module names."""
        if package not in self._packages:
            location = self.find(package) or Location()
            self._packages[package] = {
                path: _module_name(path.relative_to(folder), package)
                for folder in location.folders
                if not self.is_workspace(folder)
                for path in walk(folder)
                if path.suffix == ".py"
            }
        return self._packages[package]

    def is_affected_by(self, path: Path) -> bool:
        """Whether an answer so far may differ now that `path` has appeared or disappeared."""
        name = path.parent.name if path.stem == "__init__" else path.name.partition(".")[0]
        in_package = not self._packages.keys().isdisjoint(path.parts)
        return name in self._sought_names or (in_package and not self.is_workspace(path))

    def forget_listings(self) -> None:
        self._listings = {}

    def _find(self, name: str, importer: Path | None) -> Location | None:
        parts = name.split(".")
        if not all(parts) or any(mark in name for mark in "/\\:\0"):
            return None
        if importer is None:
            return self._find_on_path(parts) or next(self._find_loose(parts), None)
        # Python puts a script's own folder first on the import path.
        if self.is_workspace(importer) and not self._is_package(importer.parent):
            beside = self._descend([importer.parent], parts)
            if beside and beside.file and beside.file != importer:
                return beside
        return self.find(name)

    def _find_on_path(self, parts: list[str]) -> Location | None:
        environment = self.environment
        for length in range(len(parts), 0, -1):
            if target := environment.redirects.get(".".join(parts[:length])):
                return self._descend([target.parent], [target.name, *parts[length:]])
        if parts[0] in sys.builtin_module_names:
            return Location() if len(parts) == 1 else None
        path = [*self._roots, environment.standard_library, *environment.folders]
        found = self._descend(path, parts)
        if len(parts) == 1 and parts[0] in sys.stdlib_module_names and not (found and found.file):
            return Location()
        # A folder of data that shares a script's name is no reason to overlook the script.
        if found and found.folders and not found.file:
            return next((each for each in self._find_loose(parts) if each.file), found)
        return found

    def _find_loose(self, parts: list[str]) -> Iterator[Location]:
        """The modules of that name once some folder of the workspace is on the import path."""
        for folder in self._import_folders.get(parts[0], ()):
            if found := self._descend([folder], parts):
                yield found

    @cached_property
    def _import_folders(self) -> dict[str, list[Path]]:
        """For each top-level name, the folders that offer it and are not packages themselves."""
        offers: dict[str, list[Path]] = {}
        seen = {os.fspath(root.parent) for root in self._roots}
        packages = {str(each.parent) for each in self.workspace_files if each.stem == "__init__"}
        for path in map(os.fspath, self.workspace_files):
            while path not in seen:
                seen.add(path)
                path, name = os.path.split(path)
                if path not in packages:
                    offers.setdefault(name.removesuffix(".py"), []).append(Path(path))
        return offers

    def _descend(self, folders: list[Path], parts: list[str]) -> Location | None:
        found: Location | None = Location(folders=tuple(folders))
        for part in parts:
            if found is None:
                break
            key = found.folders, part
            if key not in self._found_in:
                self._found_in[key] = self._find_in(*key)
            found = self._found_in[key]
        return found

    def _find_in(self, folders: tuple[Path, ...], name: str) -> Location | None:
        self._sought_names.add(name)
        portions = []
        for folder in folders:
            listing = self._list(folder)
            if name in listing and self._is_package(folder / name):
                return Location(folder / name / "__init__.py", (folder / name,))
            if f"{name}.py" in listing and self._is_file(folder / f"{name}.py"):
                return Location(folder / f"{name}.py")
            if f"{name}.so" in listing:
                return Location()
            if name in listing and self._list(folder / name):
                portions.append(folder / name)
        return Location(folders=tuple(portions)) if portions else None

    def _is_file(self, path: Path) -> bool:
        return path in self.unsaved or os.path.isfile(path)

    def _is_package(self, folder: Path) -> bool:
        return "__init__.py" in self._list(folder)

    def _list(self, folder: Path) -> frozenset[str]:
        """The names in a folder, with every kind of compiled module spelled `name.so`."""
        listings = self._listings
        if folder not in listings:
            try:
                names = [entry.name for entry in os.scandir(folder)]
            except (OSError, ValueError):
                names = []
            for path in self.unsaved:
                if path != folder and path.is_relative_to(folder):
                    names.append(path.relative_to(folder).parts[0])
            listings[folder] = frozenset(
                f"{name.partition('.')[0]}.so" if name.endswith(_COMPILED_SUFFIXES) else name
                for name in names
            )
        return listings[folder]


def _sorted(paths: Iterable[Path]) -> dict[Path, None]:
    return dict.fromkeys(sorted(paths, key=lambda path: (path.parts[:-1], path.name)))


def _module_name(path: Path, *package: str) -> str:
    return ".".join([*package, *path.with_suffix("").parts]).removesuffix(".__init__")
