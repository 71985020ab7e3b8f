"""The way in to discovery: settings, snapshot and source code behind one set of questions."""

from __future__ import annotations

import ast
import fnmatch
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from treespec_lsp.config import Config, resolve_path
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.program_point import ProgramPoint
from treespec_lsp.pysource.recent import Recent
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.registrations import (
    answers,
    loaders,
    lookup,
    reach,
    resolve,
    subclasses,
    unregistered,
)
from treespec_lsp.registrations.answers import (
    NearMiss,
    Question,
    Registered,
    TypeInfo,
    Unregistered,
)
from treespec_lsp.registrations.records import (
    ClassInfo,
    ClassRegistrations,
    Loader,
    Missing,
    OnImport,
    Registry,
    Resolved,
    TypeRegistration,
)
from treespec_lsp.registrations.scan import evidence, library_facts
from treespec_lsp.registrations.scan.evidence import Evidence, Stage, package_of
from treespec_lsp.registrations.scan.observer import workspace_selection
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.registrations.scan.summaries import Claim
from treespec_lsp.registrations.snapshots.reader import Snapshot, read_snapshot
from treespec_lsp.registrations.unregistered import NodeShape

_MOST_ANSWERS = 2_000


class KnownTypes:
    """What one project registers, as of the moment each of its files is first read.

    Nothing is read until a question needs it, and no answer depends on an earlier question. Any
    thread may ask; a question that needs source code waits while another is being answered. Every
    method but `updated` can raise `SettingsError`, for a bad `python`, `snapshot` or `entry`.

    Args:
        overlays: Unsaved text by absolute path, to be read in place of what is on disk.
    """

    def __init__(self, config: Config, *, overlays: Mapping[Path, str] | None = None) -> None:
        self.config = config
        self.root = resolve_path(config, ".")
        unsaved = {resolve_path(config, path): text for path, text in (overlays or {}).items()}
        self.codebase = Codebase(config, unsaved)
        self._lock = threading.RLock()
        self._answers = Recent(_MOST_ANSWERS)
        self._with_text = Recent(1)
        self._is_warm = False

    def validate(self) -> None:
        """Raises `SettingsError` now if a setting that names a file cannot be used."""
        with self._lock:
            if self.config.python is not None:
                _ = self.codebase.finder
            if self.config.entry is not None:
                self.entry_file()
            _ = self._snapshot

    def entry_file(self) -> Path:
        """The file that the `entry` setting names."""
        with self._lock:
            return loaders.find_entry(self.codebase, str(self.config.entry)).path

    def is_decided_by_snapshot(self, registry: Registry) -> bool:
        """Whether a snapshot decides what that registry holds."""
        return self._snapshot is not None and registry in self._snapshot.registries

    def lookup(
        self, name: str, registry: Registry, namespace: str = "", shape: NodeShape | None = None
    ) -> TypeInfo:
        """Whether `name` is in a registry, and what puts it there.

        Args:
            shape: Tells which class is meant, if the name is unregistered and several have it.
        """
        question = Question(name, registry, namespace if registry == "native" else "", self.root)
        if name in REGISTRIES[registry].built_in_names:
            return Registered(question, "built-in")
        key = question, shape
        answer: TypeInfo | None = self._answers.get(key)
        if answer is None:
            with self._lock:
                answer = self._answers.get(key) or self._look_up(question, shape)
                self._answers.put(key, answer)
        return answer

    def lookup_in_library(self, name: str) -> TypeInfo | None:
        """How its own library registers a type with torch. This searches no workspace."""
        if name in REGISTRIES["torch"].built_in_names or self.is_decided_by_snapshot("torch"):
            return None
        with self._lock:
            self.validate()
            question = Question(name, "torch", "", self.root)
            return lookup.in_library(Evidence(self.codebase, name), question)

    def lookup_tuple(
        self, name: str, registry: Registry, namespace: str = "", shape: NodeShape | None = None
    ) -> TypeInfo:
        """`lookup` for the class of a namedtuple or structseq, which a native load may import."""
        module, colon, qualname = name.partition(":")
        if registry != "native" or not colon:
            return self.lookup(name, registry, namespace, shape)
        question = Question(name, registry, namespace, self.root)
        target = self.resolve(module, qualname)
        if target.kind in ("class", "unknown"):
            found = TypeRegistration(
                name, registry, OnImport(module), "", "namedtuple", target.cls, target.place
            )
            return Registered(question, "import", found)
        info = self.lookup(name, registry, namespace, shape)
        missing = target.missing or Missing("not-a-class", qualname, module)
        return Unregistered(question, missing) if isinstance(info, Unregistered) else info

    def resolve(self, module: str, qualname: str) -> Resolved:
        """What a loader gets that imports `module` and walks the attributes in `qualname`."""
        with self._lock:
            target = self.codebase.kept_result(resolve.resolve, module, qualname)
            is_by_place = target.missing and target.missing.kind not in ("lambda", "local")
            if is_by_place and self._is_out_of_sight(module):
                target = resolve.UNRESOLVED
            return replace(
                target, is_plain=target.is_plain or self._is_known_class(module, qualname)
            )

    def resolve_in_entry(self, qualname: str) -> Resolved:
        """`resolve` for `__main__`, when the program of the `entry` setting is running."""
        with self._lock:
            found = self.codebase.result(resolve.resolve_in_file, self.entry_file(), qualname)
            return Resolved("missing", Missing("in-script", qualname)) if found.missing else found

    def class_seen_from(self, path: Path, dotted: str) -> ClassInfo | None:
        """The one class that a dotted name is sure to mean in a file.

        Its first part is a variable at the top level of the file, or else a module.
        """
        with self._lock:
            return self.codebase.result(resolve.class_seen_from, path, dotted)

    def local_class(self, path: Path, node: ast.ClassDef) -> ClassInfo | None:
        """A class that a function defines, unless a decorator or a base may register it."""
        with self._lock:
            return self.codebase.result(resolve.local_class, path, node.lineno)

    def may_have_subclass(self, cls: ClassInfo, asking: PythonFile | None = None) -> bool:
        """Whether a class of the workspace, or of the file that is `asking`, may derive from it."""
        with self._lock:
            return self.codebase.once(subclasses.may_have_subclass, cls, asking)

    def registrations_of(self, cls: ClassInfo) -> ClassRegistrations:
        """Every registration of a class in source code, with or without a name, best first."""
        with self._lock:
            return self.codebase.once(lookup.registrations_of, cls)

    def reaches(self, loader: Loader, info: TypeInfo) -> bool | None:
        """Whether that process has registered a name or operator. `None` if we cannot tell."""
        if isinstance(info, Registered) and info.basis in ("built-in", "declared", "import"):
            return True
        with self._lock:
            used = reach.reached_by(self.codebase, loader).names
            if self.is_registered_by_export_loader(info) and library_facts.has_export_loader(used):
                # It registers what its own export names, and we do not know which export that is.
                is_called = info.status == "conditional" and self._reaches_a_claim(loader, info)
                return True if is_called else None
            return self._reaches_a_claim(loader, info)

    def is_registered_by_export_loader(self, info: TypeInfo) -> bool:
        """Whether `ExportedModel.from_pretrained` registers the type if its export names it."""
        found = info.registration
        return found is not None and library_facts.is_registered_by_export_loader(found)

    def is_registered_at(
        self, point: ProgramPoint, info: TypeInfo, also_imported: tuple[str, ...] = ()
    ) -> bool | None:
        """`reaches` for a script that has got to `point`, and has imported some modules besides."""
        with self._lock:
            loader = loaders.script_so_far(self.codebase, point, also_imported)
            verdict = None if loader is None else self.reaches(loader, info)
            if verdict is False and self._may_register_by_itself(point, info):
                return None
            return verdict

    def files_run_by_entry(self) -> dict[Path, tuple[ProgramPoint, ...]]:
        """The entry and the workspace's files that it is sure to import, in Python's order.

        Each comes with the imports that are in progress while it runs, innermost first.
        """
        with self._lock:
            return self.codebase.once(loaders.files_run_by_entry, str(self.config.entry))

    def used_on_import(self, path: Path) -> frozenset[str]:
        """The dotted names from outside the workspace that importing one of its files uses."""
        with self._lock:
            return self.codebase.result(reach.used_on_import, path)

    def names(self, registry: Registry, namespace: str = "") -> list[str]:
        """The custom names of the workspace and of `known-types`, or of the snapshot, sorted."""
        with self._lock:
            if self._snapshot and self.is_decided_by_snapshot(registry):
                scopes = {(registry, namespace), (registry, "")}
                return sorted({key[2] for key in self._snapshot.entries if key[:2] in scopes})
            claims = evidence.workspace_claims(self.codebase)
            every = [*claims, *lookup.adopted(self.codebase, claims)]
            found = {
                claim.registration.name
                for claim in lookup.visible(every, Question("", registry, namespace, self.root))
                if self.codebase.finder.is_workspace(claim.path)
            }
            return sorted(name for name in found | self._declared_names if name is not None)

    def warm(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Builds the full index now, in the calling thread, telling `progress` (done, total)."""
        report, codebase = progress or (lambda done, total: None), self.codebase
        with self._lock:
            self.validate()
            if self._snapshot is None:
                # Reading the files and following them each count half.
                files = codebase.finder.workspace_files
                for done, path in enumerate(files):
                    _ = codebase.source(path).data
                    if done % 100 == 0:
                        report(done, 2 * len(files))
                selected = sorted(workspace_selection(codebase).paths)
                for done, path in enumerate(selected):
                    report(len(files) + len(files) * done // len(selected), 2 * len(files))
                    evidence.summary_of(codebase, path)
                report(2 * len(files), 2 * len(files))
            self._is_warm = True

    @property
    def is_warm(self) -> bool:
        """Whether `warm` has finished. Reading this never waits."""
        return self._is_warm

    def updated(self, path: Path, text: str | None = None) -> KnownTypes:
        """A successor for which one file or folder has changed, or `self` if that cannot matter.

        Only what has read that path is worked out again.

        Args:
            text: The file's unsaved text. Without it, the path is as on disk, or gone.
        """
        codebase = self.codebase.updated(resolve_path(self.config, path), text)
        if codebase is self.codebase:
            return self
        successor = KnownTypes(self.config)
        successor.codebase = codebase
        if "_snapshot" in vars(self):
            successor._snapshot = self._snapshot
        return successor

    def with_text(self, path: Path, text: str) -> KnownTypes:
        """The version in which a file has this text. That is `self` unless it reads another."""
        if self.codebase.overlays.get(path) == text:
            return self
        # Each cell of a notebook asks.
        version: KnownTypes | None = self._with_text.get((path, text))
        if version is None:
            is_same = self.codebase.as_typed(path).has_same_code(PythonFile(path, text))
            version = self if is_same else self.updated(path, text)
            self._with_text.put((path, text), version)
        return version

    def _reaches_a_claim(self, loader: Loader, info: TypeInfo) -> bool | None:
        # A cache of transformers has no claim until the workspace makes the call.
        is_cache = info.registration is not None and info.registration.layout == "tagged"
        found, verdicts = Evidence(self.codebase, info.name), set[bool | None]()
        for stage in found.gather():
            for claim in lookup.claims_on_name(found, info.question):
                verdicts.add(reach.reaches(self.codebase, loader, claim))
                if True in verdicts:
                    return True
            if is_cache and stage is Stage.FUNCTIONS_TOO:
                break
        if is_cache and any(self._may_register_any_cache(loader, claim) for claim in found.claims):
            return None
        usual = info.registration
        if not verdicts and usual and usual.module in library_facts.OPERATORS_IN_TORCH.values():
            return reach.imports_torch_module(self.codebase, loader, usual.module or "")
        is_seen = bool(verdicts) or (is_cache and self._snapshot is None)
        return False if is_seen and None not in verdicts and found.cut is None else None

    def _may_register_any_cache(self, loader: Loader, claim: Claim) -> bool:
        """As with `register_pytree_node(type(outputs.cache))`."""
        found = claim.registration
        if found.layout != "tagged" or not found.is_name_computed:
            return False
        is_own = self.codebase.finder.is_workspace(claim.path)
        return is_own and reach.reaches(self.codebase, loader, claim) is not False

    def _may_register_by_itself(self, point: ProgramPoint, info: TypeInfo) -> bool:
        """Whether the script's own code may have registered the name by then."""
        file, registrations = point.file, [info.registration, *info.rivals]
        if info.cls:
            registrations += self.registrations_of(info.cls).found
        places = [found.place for found in registrations if found and found.place]
        own = [(place.cell or 0, place.start.line) for place in places if place.path == file.path]
        if not own:
            constants = (node for node in file.scopes.parents if isinstance(node, ast.Constant))
            return any(node.value == info.name for node in constants)
        running = point.stack.get(None)
        if running is None:
            return True
        # A registration within a call that is still running has the place of that call.
        now = file.place(ast.copy_location(ast.Pass(), running))
        return min(own) <= (now.cell or 0, now.start.line)

    def _look_up(self, question: Question, shape: NodeShape | None) -> TypeInfo:
        self.validate()
        if self._snapshot and self.is_decided_by_snapshot(question.registry):
            return self._look_up_in_snapshot(self._snapshot, question)
        found = Evidence(self.codebase, question.name)
        info = lookup.find(found, question)
        if isinstance(info, Registered):
            return info
        if (pattern := self._declaration(question.name)) is not None:
            facts = (info.registration, info.rivals) if info else (None, ())
            return Registered(question, "declared", *facts, pattern)
        declared = [*REGISTRIES[question.registry].built_in_names, *self._declared_names]
        return info or unregistered.explain(found, question, declared, shape)

    def _look_up_in_snapshot(self, snapshot: Snapshot, question: Question) -> TypeInfo:
        name, registry, entries = question.name, question.registry, snapshot.entries
        for namespace in (question.namespace, ""):
            if found := entries.get((registry, namespace, name)):
                return Registered(question, "snapshot", found)
        elsewhere = next((entry for entry in entries.values() if entry.name == name), None)
        usual = library_facts.usual_registration(name) if registry == "torch" else None
        known = [*REGISTRIES[registry].built_in_names, *self.names(registry, question.namespace)]
        close = tuple(map(NearMiss, unregistered.near_misses(name, known)))
        reason = answers.NotInSnapshot(elsewhere, usual)
        return Unregistered(question, reason, near_misses=close, is_misspelt=bool(close))

    def _declaration(self, name: str) -> str | None:
        matches = (
            pattern
            for pattern in self.config.known_types
            if pattern == name or fnmatch.fnmatchcase(name, pattern)
        )
        return next(matches, None)

    def _is_known_class(self, module: str, qualname: str) -> bool:
        entries = self._snapshot.entries.values() if self._snapshot else ()
        return any(
            self._declaration(f"{module}{mark}{qualname}") is not None for mark in ".:"
        ) or any(
            entry.cls and (entry.cls.module, entry.cls.qualname) == (module, qualname)
            for entry in entries
        )

    def _is_out_of_sight(self, module: str) -> bool:
        """Whether the loader is likely to have a package that we cannot see."""
        package, finder = module.partition(".")[0], self.codebase.finder
        is_script = package in ("__main__", "__mp_main__")
        location = None if is_script else finder.find(package)
        if self._snapshot is not None and not is_script:
            return not (location and location.file and finder.is_own_or_standard(location.file))
        declared = [package_of(pattern) for pattern in self.config.known_types]
        if finder.environment.is_our_own:
            declared += library_facts.KNOWN_LIBRARIES
        return location is None and any(
            fnmatch.fnmatchcase(package, each) for each in ("torch", *declared)
        )

    @cached_property
    def _declared_names(self) -> set[str]:
        return {name for name in self.config.known_types if not re.search(r"[*?\[]", name)}

    @cached_property
    def _snapshot(self) -> Snapshot | None:
        path = self.config.snapshot
        return None if path is None else read_snapshot(resolve_path(self.config, path))
