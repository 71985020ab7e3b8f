"""The way in to discovery: settings, snapshot and source code behind one set of questions."""

from __future__ import annotations

import dataclasses
import fnmatch
import re
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from treespec_core._internal import BUILT_IN_NAMES
from treespec_lsp.config import Config, resolve_path
from treespec_lsp.discovery import unregistered
from treespec_lsp.discovery.environment import Environment, find_environment
from treespec_lsp.discovery.files import Files
from treespec_lsp.discovery.library_facts import step_before_loading
from treespec_lsp.discovery.lookup import Index, package_of
from treespec_lsp.discovery.modules import Finder
from treespec_lsp.discovery.records import Registration, Target, TypeInfo
from treespec_lsp.discovery.resolve import resolve
from treespec_lsp.discovery.snapshot import Snapshot, read_snapshot


class KnownTypes:
    """What one project registers, as of the moment each of its files is first read.

    Nothing is read until a question needs it, and answers are kept. Any thread may ask; a question
    that needs source code waits while another is being answered. Every method but `updated` can
    raise `SettingsError`, for a bad `python` or `snapshot` setting.

    Args:
        overlays: Unsaved text by absolute path, to be read in place of what is on disk.
    """

    def __init__(self, config: Config, *, overlays: Mapping[Path, str] | None = None) -> None:
        self.config = config
        unsaved = {resolve_path(config, path): text for path, text in (overlays or {}).items()}
        self._files = Files(unsaved)
        self._lock = threading.RLock()
        self._types: dict[tuple[str, str, str], TypeInfo] = {}
        self._targets: dict[tuple[str, str], Target] = {}
        self._is_warm = False

    def validate(self) -> None:
        """Raises `SettingsError` now if the `python` or `snapshot` setting cannot be used."""
        with self._lock:
            if self.config.python is not None:
                _ = self._environment
            _ = self._snapshot

    def lookup(self, name: str, dialect: str, namespace: str = "") -> TypeInfo:
        """Whether `name` is registered for the "torch" or "native" dialect, and by what."""
        if name in BUILT_IN_NAMES[dialect]:
            library = "torch" if dialect == "torch" else "treespec_core"
            return TypeInfo(name, "registered", f"Built into {library}.")
        key = name, dialect, namespace if dialect == "native" else ""
        if key not in self._types:
            with self._lock:
                if key not in self._types:
                    self._types[key] = self._look_up(*key)
        return self._types[key]

    def lookup_tuple(self, name: str, dialect: str, namespace: str = "") -> TypeInfo:
        """`lookup` for the class of a namedtuple or structseq, which a native load may import."""
        module, colon, qualname = name.partition(":")
        if dialect != "native" or not colon:
            return self.lookup(name, dialect, namespace)
        target = self.resolve(module, qualname)
        if target.kind in ("class", "unknown"):
            found = Registration(name, "", "namedtuple", module, None, target.place, target.cls)
            origin = f"Needs no registration: loading does `import {module}`."
            return TypeInfo(name, "registered", origin, found, target.cls)
        if (info := self.lookup(name, dialect, namespace)).status != "unregistered":
            return info
        origin = f"It cannot be imported: {target.problem or 'it is not a class'}."
        return TypeInfo(name, "unregistered", origin, reason="unimportable", advice=target.advice)

    def resolve(self, module: str, qualname: str) -> Target:
        """What a loader gets that imports `module` and walks the attributes in `qualname`."""
        key = module, qualname
        if key not in self._targets:
            with self._lock:
                target = resolve(self._index.glance.program, *key, self._is_out_of_sight)
                is_plain = target.is_plain or self._is_known_class(module, qualname)
                self._targets[key] = dataclasses.replace(target, is_plain=is_plain)
        return self._targets[key]

    def names(self, dialect: str, namespace: str = "") -> list[str]:
        """The custom names of the workspace and of `known-types`, or of the snapshot, sorted."""
        with self._lock:
            if self._snapshot is not None:
                scopes = {(dialect, namespace), (dialect, "")}
                return sorted({key[2] for key in self._snapshot if key[:2] in scopes})
            self._index.build()
            claims = self._index.claims(dialect, namespace)
            found = {it.name for it in claims if it.trigger.module.is_workspace}
            return sorted(name for name in found | self._declared_names if isinstance(name, str))

    def warm(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Reads the workspace now, in the calling thread, telling `progress` (done, total)."""
        with self._lock:
            self.validate()
            if self._snapshot is None:
                self._index.build(progress)
            self._is_warm = True

    @property
    def is_warm(self) -> bool:
        """Whether `warm` has finished. Reading this never waits."""
        return self._is_warm

    def updated(self, path: Path, text: str | None = None) -> KnownTypes:
        """A successor for which one file has changed. No other file is read or parsed again.

        Args:
            text: The file's unsaved text. Without it, the file is as on disk, or gone.
        """
        successor = KnownTypes(self.config)
        successor._files = self._files.updated(resolve_path(self.config, path), text)
        return successor

    def _look_up(self, name: str, dialect: str, namespace: str) -> TypeInfo:
        self.validate()
        if self._snapshot is not None:
            return self._look_up_in_snapshot(self._snapshot, name, dialect, namespace)
        index = self._index
        info = index.find(name, dialect, namespace)
        if info and info.status == "registered":
            return info
        if (pattern := self._declaration(name)) is not None:
            origin = f"Declared by {pattern!r} in 'known-types'."
            if info is None:
                return TypeInfo(name, "registered", origin)
            return dataclasses.replace(info, status="registered", origin=origin, advice=None)
        if info:
            return info
        claimed = (claim.name for claim in index.claims(dialect, namespace))
        known = {*BUILT_IN_NAMES[dialect], *self._declared_names}
        known.update(each for each in claimed if isinstance(each, str))
        return unregistered.explain(index, name, dialect, namespace, sorted(known))

    def _look_up_in_snapshot(
        self, snapshot: Snapshot, name: str, dialect: str, namespace: str
    ) -> TypeInfo:
        if found := snapshot.get((dialect, namespace, name)) or snapshot.get((dialect, "", name)):
            step = found.call or f"import {found.module}"
            origin = f"In the snapshot, registered by `{step}`."
            return TypeInfo(name, "registered", origin, found, found.cls)
        origin = "The snapshot does not hold it."
        for other_dialect, other_namespace, other_name in snapshot:
            if other_name == name and other_dialect != dialect:
                origin = f"The snapshot holds it only for the {other_dialect} dialect."
            elif other_name == name:
                origin = f"The snapshot holds it only in namespace {other_namespace!r}."
        known = [*BUILT_IN_NAMES[dialect], *self.names(dialect, namespace)]
        close = unregistered.near_misses(name, known)
        advice = "register it where the spec is loaded, and take the snapshot again"
        if usual_step := step_before_loading(name):
            advice = f"the loader must first {usual_step}; then take the snapshot again"
        return TypeInfo(
            name,
            "unregistered",
            origin,
            reason="not-in-snapshot",
            advice=f"did you mean {close[0]!r}?" if close else advice,
            near_misses=close,
        )

    def _declaration(self, name: str) -> str | None:
        matches = (
            it for it in self.config.known_types if it == name or fnmatch.fnmatchcase(name, it)
        )
        return next(matches, None)

    def _is_known_class(self, module: str, qualname: str) -> bool:
        in_snapshot = (found.cls for found in (self._snapshot or {}).values() if found.cls)
        return any(
            self._declaration(f"{module}{mark}{qualname}") is not None for mark in ".:"
        ) or any((cls.module, cls.qualname) == (module, qualname) for cls in in_snapshot)

    def _is_out_of_sight(self, module: str) -> bool:
        """Whether the settings say that the loader has a package which we cannot see."""
        package, finder = module.partition(".")[0], self._index.finder
        location = None if package == "__main__" else finder.find(package)
        if self._snapshot is not None and package != "__main__":
            return not (location and location.file and finder.is_own_or_standard(location.file))
        declared = (package_of(pattern) for pattern in self.config.known_types)
        return location is None and (
            package == "torch" or any(fnmatch.fnmatchcase(package, each) for each in declared)
        )

    @cached_property
    def _declared_names(self) -> set[str]:
        return {name for name in self.config.known_types if not re.search(r"[*?\[]", name)}

    @cached_property
    def _environment(self) -> Environment:
        return find_environment(self.config)

    @cached_property
    def _snapshot(self) -> Snapshot | None:
        path = self.config.snapshot
        return None if path is None else read_snapshot(resolve_path(self.config, path))

    @cached_property
    def _index(self) -> Index:
        return Index(Finder(self.config, self._environment, self._files))
