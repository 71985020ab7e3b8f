"""An abstract Python process, in which modules can be imported without effect."""

import ast
import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.interpreter import attributes, calls, effects, expressions, statements
from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.containers import assume_changed
from treespec_lsp.pysource.interpreter.uncertain import UNKNOWN, External, Value, options
from treespec_lsp.pysource.interpreter.values import (
    RETURN,
    CallSite,
    Class,
    Flow,
    Frame,
    Function,
    Module,
    Observer,
    Start,
)
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile, SourceNode

_log = logging.getLogger(__name__)

# The expressions that one top-level statement may evaluate, with all that it calls.
_STEPS = 100_000
# The same for a function that is only tried out, of which a file can have hundreds.
_TRIAL_STEPS = 10_000
# The same for each call that it makes, so that a heavy one does not hide what comes after it.
_NESTED_CALL_STEPS = 1_000


class OutOfSteps(Exception):
    """A statement took more work than it is allowed."""


class Process:
    """The modules that have been imported so far, each with its variables.

    Attributes:
        given_up: The statements that an import runs, and that could not be followed to their end.
    """

    def __init__(self, reader: Reader, observer: Observer) -> None:
        self.reader = reader
        self.observer = observer
        self.changes = ChangeLog()
        self.modules: dict[tuple[str, Location], Module] = {}
        self.active_functions: list[Function] = []
        self.classes_in_progress: list[Class] = []
        self.given_up: list[SourceNode] = []
        self.import_depth = 0
        self.steps_taken = 0
        self._steps_left = _STEPS
        self._too_long: set[ast.AST] = set()

    def load(self, name: str, location: Location) -> Module:
        """Binds the module's names. In the workspace, that follows its calls too."""
        if module := self.modules.get((name, location)):
            return module
        file = location.file
        source = self.reader.source(file) if file else None
        module = Module(name, location, source, bool(file and self.reader.is_workspace(file)))
        self.modules[name, location] = module
        module.variables.update(__name__=name, __package__=module.package)
        if source and source.tree:
            self._run_top_level(source, source.tree.body, Start(module))
            if module.deferred:  # Its calls and decorators may fill what looks empty now.
                assume_changed(value for value in module.variables.values() if value in ([], {}))
        else:
            module.is_complete = not file and not location.is_compiled
        return module

    def load_file(self, path: Path) -> Module:
        """Loads a file of the workspace under its likeliest name."""
        return self.load(self.reader.name_of(path), Location.of_file(path))

    def finish_import(self, module: Module) -> None:
        """Runs the calls and classes that loading an installed module has put off."""
        for lazy in module.deferred:
            with self.budget(module):
                lazy.force()

    def try_entry_points(self, module: Module, most_steps: int = sys.maxsize) -> None:
        """Follows the functions of interest as if they were called, and the `__main__` block."""
        source, tried, first_step = module.source, set[ast.AST](), self.steps_taken
        # The list grows while we go through it, as functions define inner ones.
        for entry in module.entry_points:
            node = entry.node if isinstance(entry, Function) else entry
            if source is None or self.steps_taken - first_step > most_steps:
                return
            if node in tried or not self.observer.is_of_interest(SourceNode(source, node)):
                continue
            tried.add(node)
            if isinstance(entry, Function):
                with self.budget(module, _TRIAL_STEPS):
                    calls.try_out(entry)
            else:
                self._run_top_level(source, entry.body, Start(module, is_script=True))

    def define_local_class(self, module: Module, node: ast.ClassDef) -> Value:
        """Runs a class statement in a function, of whose variables only the imports are known."""
        assert module.source is not None
        scopes, start = module.source.scopes, Start(module)
        top_level = Frame(self, module, module.source, start, module.variables)
        prefix = scopes.qualname(node).removesuffix(node.name)
        frame = Frame(self, module, module.source, start, {}, top_level, prefix)
        for name in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
            bindings = scopes.bindings_at(node, name)
            if not bindings or bindings is scopes.bound_in(scopes.tree, name):
                continue
            frame.variables[name] = UNKNOWN
            statement = scopes.parents[bindings[0]]
            if len(bindings) == 1 and isinstance(statement, ast.Import | ast.ImportFrom):
                statements.run_block([statement], frame)
        statements.run_block([node], frame)
        return frame.variables[node.name]

    def import_module(self, name: str, importer: Module) -> Value:
        """What `import name` gives. A module that is not read is known by its name alone."""
        top = name.partition(".")[0]
        if top in self.observer.unread_packages:
            return External(name)
        location = self.reader.find(name, importer.location.file)
        if top in sys.stdlib_module_names and not (
            location and location.file and self.reader.is_workspace(location.file)
        ):
            return External(name)
        if location:
            return self.load(name, location)
        # A package can put a module in `sys.modules` that has no file.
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
            found += [each for inner in inside for each in self.definitions(inner, hops - 1)] or [
                option
            ]
        return found

    def call(self, callee: Value, call: CallSite) -> Value:
        return calls.call(callee, call)

    def run_body(self, body: Sequence[ast.stmt] | ast.expr, frame: Frame) -> Flow:
        if not isinstance(body, ast.expr):
            return statements.run_block(body, frame)
        frame.results.append(expressions.evaluate(body, frame))
        return RETURN

    def run_nested_call(self, code: ast.AST, run: Callable[[], Value]) -> Value:
        """Runs it with a small step limit, and skips `code` that has hit the limit before."""
        if code in self._too_long:
            return UNKNOWN
        steps_left, self._steps_left = self._steps_left, _NESTED_CALL_STEPS
        try:
            return run()
        except OutOfSteps:
            self._too_long.add(code)
            return UNKNOWN
        finally:
            self._steps_left = max(steps_left, self._steps_left)

    def spend_steps(self, count: int = 1) -> None:
        """A negative count raises the limit of the present statement."""
        self._steps_left -= count
        self.steps_taken += count
        if self._steps_left < 0:
            raise OutOfSteps

    @contextlib.contextmanager
    def budget(
        self, module: Module, steps: int = _STEPS, on_failure: Callable[[], None] | None = None
    ) -> Iterator[None]:
        """Gives a piece of work its own step limit, and gives the work up at that limit."""
        steps_left, self._steps_left = self._steps_left, steps
        try:
            yield
        except Exception as error:
            # Any code may come our way, and a fault of ours must not end the check.
            is_fault = not isinstance(error, OutOfSteps | RecursionError)
            _log.info("a statement of %s could not be followed", module.name, exc_info=is_fault)
            module.is_complete = False
            if on_failure:
                on_failure()
        finally:
            self._steps_left = steps_left

    def _run_top_level(self, source: PythonFile, body: list[ast.stmt], start: Start) -> None:
        module = start.module
        frame = Frame(self, module, source, start, module.variables)
        outer_functions, self.active_functions = self.active_functions, []
        self.import_depth += 1
        try:
            with self.changes.outside_branches():
                for node in body:
                    with self.budget(module, _STEPS, partial(self._give_up, node, frame)):
                        statements.run_block([node], frame)
        finally:
            self.active_functions = outer_functions
            self.import_depth -= 1

    def _give_up(self, node: ast.stmt, frame: Frame) -> None:
        effects.skip_statement(node, frame)
        if frame.start.is_import:
            self.given_up.append(SourceNode(frame.source, node))

    def _read_external(self, external: External) -> list[Value]:
        parts = external.dotted.split(".")
        for length in range(len(parts) - 1, 0, -1):
            name = ".".join(parts[:length])
            if location := self.reader.find(name):
                value = attributes.walk(self.load(name, location), parts[length:], self)
                return [option for option in options(value) if option != external]
        return []
