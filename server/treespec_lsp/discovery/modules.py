"""Maps module names to files and back, the way the import system would."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from treespec_lsp.config import Config, resolve_path, source_folders
from treespec_lsp.discovery.environment import Environment
from treespec_lsp.discovery.files import Files
from treespec_lsp.files.walk import Patterns, walk

PYTHON_SUFFIXES = (".py", ".ipynb")
_COMPILED_SUFFIXES = (".so", ".pyd", ".pyc")


@dataclass(frozen=True)
class Location:
    """Where a module is. A compiled module has no `file`; nor has a namespace package."""

    file: Path | None = None
    folders: tuple[Path, ...] = ()

    @property
    def is_compiled(self) -> bool:
        return self.file is None and not self.folders


class Finder:
    """Looks in the workspace, then the standard library, then the installed packages."""

    def __init__(self, config: Config, environment: Environment, files: Files) -> None:
        self.environment = environment
        self.files = files
        self.root = resolve_path(config, ".")
        self._roots = source_folders(config)
        self._exclude = config.exclude
        self._listings: dict[Path, frozenset[str]] = {}
        self._in_workspace: dict[Path, bool] = {}
        self._found: dict[str, Location | None] = {}

    def find(self, name: str, importer: Path | None = None) -> Location | None:
        """The module `name`, as the file `importer` would get it."""
        parts = name.split(".")
        if not all(parts) or any(mark in name for mark in "/\\:\0"):
            return None
        # Python puts a script's own folder first on the import path.
        if importer and self.is_workspace(importer) and not self._is_package(importer.parent):
            beside = self._descend([importer.parent], parts)
            if beside and beside.file and beside.file != importer:
                return beside
        if name not in self._found:
            self._found[name] = self._find_on_path(parts) or next(self._find_loose(parts), None)
        return self._found[name]

    def find_all(self, name: str) -> list[Location]:
        """Every file that `name` can stand for, since scripts in two folders may share a name."""
        first = self.find(name)
        if first is None or first.file is None or not self.is_workspace(first.file):
            return [first] if first else []
        return list(dict.fromkeys([first, *self._find_loose(name.split("."))]))

    def name_of(self, path: Path) -> str:
        """The likeliest module name of a file in the workspace."""
        if path.suffix == ".ipynb":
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
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        return name.removesuffix(".__init__")

    def is_workspace(self, path: Path) -> bool:
        if path not in self._in_workspace:
            self._in_workspace[path] = (
                any(path.is_relative_to(root) for root in self._roots)
                and not path.is_relative_to(self.environment.standard_library)
                and {"site-packages", "dist-packages"}.isdisjoint(path.parts)
            )
        return self._in_workspace[path]

    def is_own_or_standard(self, path: Path) -> bool:
        is_standard = path.is_relative_to(self.environment.standard_library)
        return self.is_workspace(path) or (is_standard and "site-packages" not in path.parts)

    @cached_property
    def workspace_files(self) -> list[Path]:
        exclude = Patterns.compile(self.root, self._exclude) if self._exclude else None
        on_disk = (path for root in self._roots if root.is_dir() for path in walk(root, exclude))
        unsaved = (
            path for path in self.files.overlays if self.is_workspace(path) and not path.exists()
        )
        paths = (path for path in (*on_disk, *unsaved) if path.name.endswith(PYTHON_SUFFIXES))
        return list(dict.fromkeys(paths))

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
            found = found and self._find_in(found.folders, part)
        return found

    def _find_in(self, folders: tuple[Path, ...], name: str) -> Location | None:
        portions = []
        for folder in folders:
            listing = self._list(folder)
            if name in listing and self._is_package(folder / name):
                return Location(folder / name / "__init__.py", (folder / name,))
            if f"{name}.py" in listing and self.files.exists(folder / f"{name}.py"):
                return Location(folder / f"{name}.py")
            if f"{name}.so" in listing:
                return Location()
            if name in listing and self._list(folder / name):
                portions.append(folder / name)
        return Location(folders=tuple(portions)) if portions else None

    def _is_package(self, folder: Path) -> bool:
        return "__init__.py" in self._list(folder)

    def _list(self, folder: Path) -> frozenset[str]:
        """The names in a folder, with every kind of compiled module spelled `name.so`."""
        if folder not in self._listings:
            try:
                names = [entry.name for entry in os.scandir(folder)]
            except (OSError, ValueError):
                names = []
            for path in self.files.overlays:
                if path != folder and path.is_relative_to(folder):
                    names.append(path.relative_to(folder).parts[0])
            self._listings[folder] = frozenset(
                f"{name.partition('.')[0]}.so" if name.endswith(_COMPILED_SUFFIXES) else name
                for name in names
            )
        return self._listings[folder]
