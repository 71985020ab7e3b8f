"""Decides whether a name is registered, reading more files only while the answer is no."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from treespec_lsp.discovery import attributes, classes, library_facts, search
from treespec_lsp.discovery.files import Source
from treespec_lsp.discovery.modules import Finder
from treespec_lsp.discovery.program import KNOWN_BY_NAME, Program
from treespec_lsp.discovery.records import Registration, TypeInfo
from treespec_lsp.discovery.registrars import Claim
from treespec_lsp.discovery.values import Class, External, Module, Unknown, options
from treespec_lsp.files.walk import walk

Progress = Callable[[int, int], None]

# How many files may be parsed merely because they spell a class's name.
_MOST_MENTIONS = 40


class Index:
    """The registrations of the workspace, and of the installed modules that names have led to."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.program = Program(finder)
        self.is_built = False
        self._packages: dict[str, dict[Source, str]] = {}

    def build(self, progress: Progress | None = None) -> None:
        """Reads the whole workspace. Reading and following its files each count half."""
        if self.is_built:
            return
        report = progress or (lambda done, total: None)
        paths = self.finder.workspace_files
        total = 2 * len(paths)
        for done, path in enumerate(paths):
            self.finder.files.source(path)
            if done % 100 == 0:
                report(done, total)
        modules = []
        for done, source in enumerate(self._selected):
            report(len(paths) + len(paths) * done // len(self._selected), total)
            modules.append(self.program.load_workspace_file(source))
        for module in modules:
            self.program.explore(module)
        self.is_built = True
        report(total, total)

    @cached_property
    def workspace(self) -> list[Source]:
        return [self.finder.files.source(path) for path in self.finder.workspace_files]

    @cached_property
    def glance(self) -> "Index":
        """An index for what a name's own module can answer, which needs no search.

        It is kept apart because a module is followed only once, and less far without a search.
        """
        return Index(self.finder)

    @cached_property
    def _selected(self) -> list[Source]:
        """The files of the workspace that may register something."""
        selection = search.select(self.workspace)
        self.program.carriers |= selection.carriers
        self.program.selected = {source.path for source in selection.sources}
        return selection.sources

    def find(self, name: str, dialect: str, namespace: str) -> TypeInfo | None:
        """What registers `name`, or `None` if nothing does."""
        if info := self.glance._find_at_home(name, dialect, namespace):
            return info
        for is_final in self._read_further(name):
            claims = [each for each in self.claims(dialect, namespace) if each.name == name]
            if claims and (is_final or not all(each.trigger.call for each in claims)):
                return self._registered(name, claims)
            if is_final and dialect == "torch" and (info := self._exported_cache(name)):
                return info
        return self._uncertain(name, dialect, namespace)

    def claims(self, dialect: str, namespace: str) -> list[Claim]:
        return [
            claim
            for claim in self.program.claims
            if claim.registry == dialect and claim.namespace in (namespace, "", None)
        ]

    def classes_named(self, name: str) -> list[Class]:
        """The classes that `name` leads to as a path, or else the workspace's of its last word."""
        found = self._classes_at(name)
        word = last_word(name)
        if not found and word:
            sources = [each for each in self.workspace if search.defines(each, word.encode())]
            modules = map(self.program.load_workspace_file, sources[:_MOST_MENTIONS])
            found = [cls for module in modules for cls in module.classes if cls.name == word]
        return found

    def registration(self, claim: Claim) -> Registration:
        module = claim.trigger.module
        cls = self.class_of(claim)
        return Registration(
            name=claim.name if isinstance(claim.name, str) else "",
            namespace=claim.namespace or "",
            layout=claim.layout,
            module=None if module.name == "__main__" else module.name,
            call=claim.trigger.call and claim.trigger.call.removeprefix("__main__."),
            place=claim.site.place,
            cls=classes.describe(cls) if cls else None,
            renamed_fields=library_facts.renamed_fields(cls) if cls else (),
        )

    def class_of(self, claim: Claim) -> Class | None:
        return next((it for it in self.program.definitions(claim.cls) if type(it) is Class), None)

    def modules_on(self, name: str) -> list[tuple[Module, list[str]]]:
        """The longest start of `name` that is a module, with the rest of the name."""
        head, colon, tail = name.partition(":")
        parts = head.split(".")[:32]
        for length in range(len(parts) - (not colon), 0, -1):
            module = ".".join(parts[:length])
            if locations := self.finder.find_all(module):
                rest = [*parts[length:], *(tail.split(".") if colon else ())]
                return [(self.program.load(module, each), rest) for each in locations]
        return []

    def _read_further(self, name: str) -> Iterator[bool]:
        """Reads ever more in search of `name`. Yields whether a conditional answer is final."""
        program, word = self.program, last_word(name).encode(errors="replace")
        package = package_of(name)
        selected = self._selected
        named = self._classes_at(name)
        holders = search.holders(self.workspace, name, word)
        # The workspace may register through a base class or a helper that we know no name of.
        literal = name.encode(errors="replace")
        mentions = [it for it in holders if literal in it.data or search.defines(it, word)]
        mentions += [it for it in holders if it not in mentions and b"regist" in it.data]
        mentions.sort(key=lambda source: literal not in source.data)
        nearest = [it for it in holders if it.path in program.selected] + mentions[:_MOST_MENTIONS]
        modules = [program.load_workspace_file(source) for source in nearest]
        # A name that is spelled in its own registration can have rivals only among the holders.
        if any(it.name == name and literal in it.site.text for it in program.claims):
            yield False
        modules += map(program.load_workspace_file, self._bearing_on(name, holders, selected))
        yield False
        # A module that these import may keep a list of classes, for a function of its to register.
        modules += program.modules_that_keep_classes()
        hinted = library_facts.REGISTERING_MODULES.get(name, "")
        if location := self.finder.find(hinted):
            modules.append(program.load(hinted, location))
        for module in (*modules, *(module for module, _ in self.modules_on(name))):
            program.explore(module)
        yield True
        for choose in (self._defining, self._registering) if word else ():
            # A class is registered once, so the search ends at one that has another name.
            if any(claim.cls in named for claim in program.claims if claim.trigger.call is None):
                return
            for source in choose(package, word)[:_MOST_MENTIONS]:
                module_name = self._package_sources(package)[source]
                if location := self.finder.find(module_name):
                    program.explore(module := program.load(module_name, location))
                    named += [cls for cls in module.classes if cls.name == last_word(name)]
            yield True

    def _find_at_home(self, name: str, dialect: str, namespace: str) -> TypeInfo | None:
        """The usual case: a class is named by its path, and importing its module registers it."""
        # A global registration is not enough for a namespace, in which another may override it.
        for cls in self._classes_at(name):
            claims = [each for each in self.claims(dialect, namespace) if each.name == name]
            if (
                name in (cls.dotted, f"{cls.module_name}:{cls.qualname}")
                and any(
                    (it.trigger.module, it.namespace) == (cls.module, namespace) for it in claims
                )
                and not search.may_compose(self.workspace, cls.module_name, cls.name)
            ):
                return self._registered(name, claims)
        return None

    def _bearing_on(self, name: str, holders: list[Source], among: list[Source]) -> list[Source]:
        """The files that can see what `holders` define, or the installed package of `name`."""
        package, word = package_of(name), last_word(name).encode(errors="replace")
        location = self.finder.find(package)
        is_installed = location and location.file and not self.finder.is_workspace(location.file)
        # A word that nothing spells is pieced together or misspelt, and then any name may help.
        if self.is_built or not (holders or is_installed):
            return list(among)
        seeing = search.with_importers(holders, self.workspace) if holders else set()
        has_class = any(search.defines(source, word) for source in holders)
        return [
            source
            for source in among
            if source in seeing
            or (has_class and search.finds_classes_unaided(source))
            or (is_installed and package.encode() in search.imported_words(source))
        ]

    def _classes_at(self, name: str) -> list[Class]:
        found: list[Class] = []
        for module, rest in self.modules_on(name):
            # A misspelt submodule is not worth looking for behind every `import *`.
            if len(rest) > 1 and rest[0].islower() and rest[0] not in module.variables:
                continue
            with self.program.budget(module):
                value = attributes.walk(module, rest, self.program)
                found += [each for each in options(value) if isinstance(each, Class)]
        return found

    def _package_sources(self, package: str) -> dict[Source, str]:
        """The files of one installed package, with their module names."""
        location = None if package in KNOWN_BY_NAME else self.finder.find(package)
        if package not in self._packages:
            self._packages[package] = {
                self.finder.files.source(path): _module_name(package, path.relative_to(folder))
                for folder in (location.folders if location else ())
                if not self.finder.is_workspace(folder)
                for path in walk(folder)
                if path.suffix == ".py"
            }
        return self._packages[package]

    def _defining(self, package: str, word: bytes) -> list[Source]:
        return [each for each in self._package_sources(package) if search.defines(each, word)]

    def _registering(self, package: str, word: bytes) -> list[Source]:
        """The files of the package that may hand a class called `word` to a registrar."""
        sources = self._package_sources(package)
        nearby = [
            source
            for source, module in sources.items()
            if module == package or search.names_a_registry(source)
        ]
        naming = (it for it in sources if it not in nearby and search.has_word(it, word))
        nearby += itertools.islice(naming, _MOST_MENTIONS)
        selection = search.select(nearby, with_outputs=False)
        self.program.carriers |= selection.carriers
        return [it for it in selection.sources if search.hands_over(it, word, selection.carriers)]

    def _registered(self, name: str, claims: list[Claim]) -> TypeInfo:
        def preference(claim: Claim) -> tuple[object, ...]:
            module, call = claim.trigger.module, claim.trigger.call or ""
            is_own = isinstance(claim.cls, Class) and claim.cls.module is module
            is_direct = claim.site == claim.call_site
            return (
                bool(call),
                not claim.namespace,
                module.name == "__main__",
                not name.startswith(module.name),
                not is_own,
                call.startswith("python ") or call.endswith("(...)"),
                not is_direct,
                claim.site.source.path,
            )

        best, *others = sorted(claims, key=preference)
        rivals = {
            _identity(claim): claim
            for claim in reversed(others)
            if claim.namespace == best.namespace
            and bool(claim.trigger.call) == bool(best.trigger.call)
            and _identity(best) is not None
            and _identity(claim) not in (None, _identity(best))
        }
        registrations = tuple(map(self.registration, rivals.values()))
        found = self.registration(best)
        # Each branch of an `if` may define the class, and with fields of its own.
        twins = (self.registration(it).cls for it in others if _identity(it) == _identity(best))
        if found.cls and any(twin and twin.fields != found.cls.fields for twin in twins):
            found = replace(found, cls=replace(found.cls, fields=None))
        return describe(found, self.finder.root, registrations)

    def _exported_cache(self, name: str) -> TypeInfo | None:
        exporter = library_facts.CACHE_EXPORTER
        for cls in self._classes_at(name) if ":" in name else ():
            if name == f"{cls.module_name}:{cls.qualname}" and library_facts.is_cache(cls):
                location = self.finder.find(exporter)
                if location is None and self.finder.find("transformers"):
                    return None
                data = (
                    self.finder.files.source(location.file).data
                    if location and location.file
                    else b""
                )
                private = "_" * (b"def _register_pytree_node" in data)
                call = f"{exporter}.{private}register_pytree_node({cls.dotted})"
                info = classes.describe(cls)
                found = Registration(name, "", "tagged", exporter, call, info.place, info)
                return describe(found, self.finder.root)
        return None

    def library_names_near(self, name: str) -> list[str]:
        """The names of caches, which no import claims, in the module that `name` leads to."""
        found = [
            f"{cls.module_name}:{cls.qualname}"
            for module, _ in self.modules_on(name)
            for cls in module.classes
            if library_facts.is_cache(cls)
        ]
        package = name.partition(".")[0]
        hinted = [it for it in library_facts.REGISTERING_MODULES if it.startswith(f"{package}.")]
        return found + hinted if found else []

    def _uncertain(self, name: str, dialect: str, namespace: str) -> TypeInfo | None:
        """A registration that gives this name only if something holds that we cannot see."""
        named, root = self.classes_named(name), self.finder.root
        for claim in self.claims(dialect, namespace):
            if script := _script_that_gives(claim, name):
                call = f"python -m {script}"
                return describe(replace(self.registration(claim), name=name, call=call), root)
            # The caches that transformers registers in a loop are known from its facts.
            is_cache = claim.registry == "torch" and claim.layout == "tagged"
            if (
                isinstance(claim.name, Unknown)
                and not is_cache
                and _may_be_about(claim, name, named)
            ):
                found = replace(self.registration(claim), name=name)
                where = claim.site.place.describe(root)
                origin = f"Perhaps registered at {where}, under a name computed at run time."
                advice = "if that gives this name, add it to 'known-types'"
                return TypeInfo(name, "conditional", origin, found, found.cls, advice=advice)
        return None


def describe(
    registration: Registration, root: Path, rivals: tuple[Registration, ...] = ()
) -> TypeInfo:
    name, call, cls = registration.name, registration.call, registration.cls
    where = f" ({registration.place.describe(root)})" if registration.place else ""
    if call is None:
        how = f"`import {registration.module}`" if registration.module else "running a notebook"
        return TypeInfo(
            name, "registered", f"Registered by {how}{where}.", registration, cls, rivals
        )
    if call.startswith("python "):
        origin = f"Registered only when its module runs as a script, `{call}`{where}."
        advice = "register the class on import, under a name that does not depend on `__main__`"
    else:
        origin = f"Registered only when `{call}` is called{where}."
        advice = f"call `{call}` before loading; if the loader does, add the name to 'known-types'"
    return TypeInfo(name, "conditional", origin, registration, cls, rivals, advice=advice)


def package_of(name: str) -> str:
    return re.split(r"[.:]", name)[0]


def last_word(name: str) -> str:
    """The part of a serialized name that is likeliest to be the name of its class."""
    words = [word for word in re.findall(r"\w+", name) if not re.fullmatch(r"v?\d+", word)]
    return words[-1] if words else ""


def _script_that_gives(claim: Claim, name: str) -> str | None:
    """The module that makes this claim under `name` when it runs as `__main__`."""
    cls = claim.cls
    if isinstance(cls, Class) and cls.module.is_workspace and name.startswith("__main__"):
        is_same = claim.name == cls.module.name + name.removeprefix("__main__")
        return cls.module.name if is_same else None
    return None


def _may_be_about(claim: Claim, name: str, named: list[Class]) -> bool:
    """Whether a claim whose name we cannot see may be of a class that `name` suggests."""
    cls, word = claim.cls, last_word(name).encode(errors="replace")
    if isinstance(cls, Class | External):
        is_spelled = name.encode(errors="replace") in claim.site.source.data
        return is_spelled or search.may_come_from(word, last_word(cls.dotted).encode())
    if isinstance(cls, Unknown) and cls.base:
        return any(cls.base in each.ancestors for each in named)
    # A loop over the members of a module, as with `inspect.getmembers`.
    source = claim.site.source
    return claim.trigger.call is None and any(
        each.site.source is source or search.has_word(source, each.site.source.path.stem.encode())
        for each in named
    )


def _identity(claim: Claim) -> object:
    """The same for a class however its file was imported, and for both branches of an `if`."""
    cls = claim.cls
    return (cls.site.source.path, cls.qualname) if isinstance(cls, Class) else None


def _module_name(package: str, path: Path) -> str:
    return ".".join([package, *path.with_suffix("").parts]).removesuffix(".__init__")
