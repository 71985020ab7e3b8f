"""The modules that the interpreter has read, and the registrations that it saw in them."""

import ast
import contextlib
import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from treespec_lsp.discovery import attributes, calls, interpreter, search
from treespec_lsp.discovery.files import Node, Source
from treespec_lsp.discovery.modules import Finder, Location
from treespec_lsp.discovery.registrars import Claim
from treespec_lsp.discovery.values import (
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Lazy,
    Module,
    Site,
    Trigger,
    Value,
    options,
)

_log = logging.getLogger(__name__)

# What matters in these is in our tables, so reading them would only cost time.
KNOWN_BY_NAME = frozenset({"jax", "numpy", "optree", "torch", "treespec_core", "typing_extensions"})
# The expressions that one top-level statement may evaluate, with all that it calls.
_STEPS = 100_000
# The same for a function that is only tried out, of which a file can have hundreds.
_TRIAL_STEPS = 10_000
# The same for each call that it makes, so that a heavy one does not hide what comes after it.
_DETOUR_STEPS = 1_000
_STEPS_FOR_A_NAME = 500


class OutOfSteps(Exception):
    """A statement took more work than any registration needs."""


class Program:
    """An abstract Python process, in which modules can be imported without effect."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.claims: list[Claim] = []
        self.carriers: set[bytes] = set()
        self.selected: set[Path] = set()
        self.active_functions: list[Function] = []
        self.import_depth = 0
        self.classes_in_progress: list[Class] = []
        self._modules: dict[tuple[str, Location], Module] = {}
        self._explored: set[Module] = set()
        self._words: dict[Node, tuple[set[bytes], bool]] = {}
        self._own_carriers: dict[Source, set[bytes]] = {}
        self._too_involved: set[ast.AST] = set()
        self._steps_left = _STEPS

    def load(self, name: str, location: Location) -> Module:
        """Binds the module's names. In the workspace, that follows its calls too."""
        if module := self._modules.get((name, location)):
            return module
        file = location.file
        source = self.finder.files.source(file) if file else None
        module = Module(name, location, source, bool(file and self.finder.is_workspace(file)))
        self._modules[name, location] = module
        package = name if location.folders else name.rpartition(".")[0]
        module.variables.update(__name__=name, __package__=package)
        if source and source.tree:
            self._run_top_level(module, source, source.tree.body, Trigger(module))
        else:
            module.is_complete = not file and not location.is_compiled
        return module

    def load_workspace_file(self, source: Source) -> Module:
        path = source.path
        location = Location(path, (path.parent,) if path.name == "__init__.py" else ())
        return self.load(self.finder.name_of(path), location)

    def explore(self, module: Module) -> None:
        """Follows all that importing `module` does, then what calling its functions would do."""
        source = module.source
        if module in self._explored or source is None:
            return
        self._explored.add(module)
        for lazy in module.put_off:
            with self.budget(module):
                lazy.force()
        # The list grows while we go through it, as functions define inner ones.
        tried: set[ast.AST] = set()
        for entry in module.entry_points:
            if entry.node in tried or not self.may_register(source, entry.node):
                continue
            tried.add(entry.node)
            if isinstance(entry, Site) and isinstance(entry.node, ast.If):
                trigger = Trigger(module, f"python -m {module.name}")
                self._run_top_level(module, source, entry.node.body, trigger)
            elif isinstance(entry, Function):
                with self.budget(module, _TRIAL_STEPS):
                    calls.try_out(entry)

    def modules_that_keep_classes(self) -> list[Module]:
        """The selected modules in whose lists and dicts a class has been put so far."""
        return [
            module
            for module in self._modules.values()
            if module.location.file in self.selected
            and any(map(_keeps_a_class, module.variables.values()))
        ]

    def import_module(self, name: str, importer: Module) -> Value:
        """What `import name` gives. A module that is not read is known by its name alone."""
        top = name.partition(".")[0]
        if top in KNOWN_BY_NAME:
            return External(name)
        location = self.finder.find(name, importer.location.file)
        if top in sys.stdlib_module_names and not (
            location and location.file and self.finder.is_workspace(location.file)
        ):
            return External(name)
        if location:
            return self.load(name, location)
        # A package can put a module in `sys.modules` that has no file, as `reexport` does.
        parent, _, last = name.rpartition(".")
        package = self.import_module(parent, importer) if parent else None
        if isinstance(package, Module) and last in package.variables:
            return package.variables[last]
        return External(name)

    def definitions(self, value: Value, hops: int = 6) -> list[Value]:
        """The options of `value`, reading even the libraries that are otherwise known by name."""
        found = []
        for option in options(value):
            inside = self._read_external(option) if isinstance(option, External) and hops else []
            found += [each for it in inside for each in self.definitions(it, hops - 1)] or [option]
        return found

    def may_register(self, source: Source, node: Node) -> bool:
        """Whether this code spells anything that may lead to a registration."""
        if source not in self._own_carriers:
            self._own_carriers[source] = search.own_carriers(source)
        if node not in self._words:
            text = source.text_of(node)
            self._words[node] = search.words_of(text), search.calls_a_registrar(text)
        words, is_suspect = self._words[node]
        carriers = (words & self.carriers) | (words & self._own_carriers[source])
        return is_suspect or bool(
            carriers and carriers & search.telling_words(source.text_of(node))
        )

    def add_claim(self, claim: Claim) -> None:
        """A name earns more steps, so that a long table is followed to its end."""
        self.claims.append(claim)
        if isinstance(claim.name, str) and len(self.claims) < _STEPS:
            self._steps_left += _STEPS_FOR_A_NAME

    def detour(self, function: Function, run: Callable[[], Value]) -> Value:
        """Follows a call of a function on trial, unless one like it has led nowhere before."""
        if function.node in self._too_involved:
            return UNKNOWN
        steps_left, self._steps_left = self._steps_left, _DETOUR_STEPS
        try:
            return run()
        except OutOfSteps:
            self._too_involved.add(function.node)
            return UNKNOWN
        finally:
            self._steps_left = max(steps_left, self._steps_left)

    def spend_step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise OutOfSteps

    @contextlib.contextmanager
    def budget(self, module: Module, steps: int = _STEPS) -> Iterator[None]:
        """Gives a piece of work its own allowance, and gives the work up when that runs out."""
        steps_left, self._steps_left = self._steps_left, steps
        try:
            yield
        except (OutOfSteps, RecursionError):
            module.is_complete = False
            _log.info("a statement of %s is too involved to follow", module.name)
        except Exception:
            # Any code may come our way, and a slip on one statement must not end the check.
            module.is_complete = False
            _log.info("a statement of %s could not be followed", module.name, exc_info=True)
        finally:
            self._steps_left = steps_left

    def _run_top_level(
        self, module: Module, source: Source, body: list[ast.stmt], trigger: Trigger
    ) -> None:
        frame = Frame(self, module, source, trigger, module.variables)
        outer_functions, self.active_functions = self.active_functions, []
        self.import_depth += 1
        try:
            for statement in body:
                with self.budget(module):
                    interpreter.run_block([statement], frame)
        finally:
            self.active_functions = outer_functions
            self.import_depth -= 1

    def _read_external(self, external: External) -> list[Value]:
        parts = external.dotted.split(".")
        for length in range(len(parts) - 1, 0, -1):
            name = ".".join(parts[:length])
            if location := self.finder.find(name):
                value = attributes.walk(self.load(name, location), parts[length:], self)
                return [option for option in options(value) if option != external]
        return []


def _keeps_a_class(value: Value, depth: int = 3) -> bool:
    """Whether a class, or an import that may be one, is in a container that `value` leads to."""
    if isinstance(value, Class | Instance):
        items = list(value.variables.values())
    elif isinstance(value, list | tuple | dict):
        items = [*value, *(value.values() if isinstance(value, dict) else ())]
        if any(type(it) is Class or (type(it) is Lazy and it.is_cheap) for it in items):
            return True
    else:
        return False
    return depth > 0 and any(_keeps_a_class(item, depth - 1) for item in items[:100])
