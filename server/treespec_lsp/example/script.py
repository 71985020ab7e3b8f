"""Puts the script together: imports, sizes, loading, inputs, the call and the assertions."""

import ast
import sys
from collections.abc import Sequence
from pathlib import Path

from treespec_core._internal import Doc, Group
from treespec_lsp.contract.leaves import AtMost, Tensor, sizes_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program, program_name
from treespec_lsp.example import code
from treespec_lsp.example.classes import Classes
from treespec_lsp.example.code import NoExampleError, Preamble
from treespec_lsp.example.inputs import InputWriter, NoConstructorError, leaf_values
from treespec_lsp.example.loaders import Loading, loading_of
from treespec_lsp.example.outputs import OutputWriter
from treespec_lsp.example.sizes import SizeChoice, SizeVariables, choose_sizes
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.programs import programs_of
from treespec_lsp.specs.spec import Spec

__all__ = ["NoExampleError", "example_script", "inputs_to_call"]


def inputs_to_call(specs: Sequence[Spec], program: str | None = None) -> Spec:
    """The inputs of the program with that name; without one, of the main or the first program."""
    found = {
        spec.program.name: spec
        for spec in specs
        if spec.role == "input" and spec.has_tree and not spec.program.facts.is_submodule
    }
    if not found:
        raise NoExampleError("it holds no program that takes a call")
    if program is None:
        return found.get("") or next(iter(found.values()))
    if program_name(program) not in found:
        names = ", ".join(name or "forward" for name in found)
        raise NoExampleError(f"it has no program named {program!r}; it has {names}")
    return found[program_name(program)]


def example_script(
    specs: Sequence[Spec],
    path: str,
    project: Project,
    *,
    sizes: SizeChoice = "usual",
    program: str | None = None,
    working_folder: Path | None = None,
) -> str:
    """A script for one program among the valid `specs` of a file. Raises `NoExampleError`.

    Args:
        path: The model's path, as the script is to spell it.
        working_folder: Where the script will run; by default, where this process does.
    """
    chosen = inputs_to_call(specs, program)
    (whole,) = programs_of(spec for spec in specs if spec.program.name == chosen.program.name)
    preamble = Preamble()
    # A runtime that takes a flat list never meets a class.
    classes = Classes([] if whole.facts.takes_flat_list else specs, project, preamble)
    loading = loading_of(whole, path, chosen.document.member, preamble.new_name("model", ""))
    preamble.imports.update(loading.imports)
    try:
        blocks = _blocks(whole, sizes, loading, classes, preamble)
        text = _text([classes.path_lines(working_folder or Path.cwd()), *blocks])
        ast.parse(text)
    except (RecursionError, MemoryError, SyntaxError):
        raise NoExampleError("its trees are nested too deeply to be written as Python") from None
    return text


def _blocks(
    program: Program, choice: SizeChoice, loading: Loading, classes: Classes, preamble: Preamble
) -> list[list[str]]:
    program, values = choose_sizes(program, choice)
    inputs, outputs = program.inputs, program.outputs
    assert inputs
    sizes = SizeVariables(inputs, values, preamble)
    leaves = leaf_values(inputs, sizes, program.facts.origin == "jax-export")
    is_flat = program.facts.takes_flat_list
    if is_flat:
        call = _flat_call(inputs, leaves, loading.function)
    else:
        call = _call(inputs, leaves, classes, preamble, loading.function)
    assertions = []
    if outputs:
        writer = OutputWriter(outputs, sizes, classes, preamble, loading.leaves_import)
        assertions = writer.of_flat_list(_mutated(inputs)) if is_flat else writer.of_tree()
    return [
        *_import_blocks(preamble),
        sizes.lines(),
        *(["", helper, ""] for helper in preamble.helpers),
        [*classes.registration_lines(), *loading.lines],
        call,
        [*assertions, 'print("The call works.")'],
    ]


def _text(blocks: Sequence[Sequence[str]]) -> str:
    """One empty line between blocks, and two around a function."""
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    return text.replace("\n\n\n\n", "\n\n\n") + "\n"


def _import_blocks(preamble: Preamble) -> list[list[str]]:
    """The standard library's imports, then the others."""
    standard: list[str] = []
    others: list[str] = []
    for line in sorted(preamble.imports, key=lambda line: (line.startswith("from"), line)):
        package = line.split()[1].partition(".")[0]
        (standard if package in sys.stdlib_module_names else others).append(line)
    return [standard, others]


def _call(
    inputs: Contract, leaves: Sequence[Doc], classes: Classes, preamble: Preamble, function: str
) -> list[str]:
    """A variable for each argument, and the call."""
    call = inputs.call
    if call is None:
        raise NoExampleError("its inputs are no positional and keyword arguments")
    writer = InputWriter(inputs, leaves, classes, preamble)
    try:
        positional = list(map(writer.value, inputs.extents.children(call.args)))
        by_keyword = list(map(writer.value, inputs.extents.children(call.kwargs)))
    except NoConstructorError:
        rebuilt = code.call("exported.in_tree.unflatten", [code.list_of(leaves)])
        return [*code.assignment("args, kwargs", rebuilt), f"result = {function}(*args, **kwargs)"]
    keywords = inputs.nodes[call.kwargs].context
    names = call.positional_names or [f"arg{number}" for number in range(len(positional))]
    lines: list[str] = []
    variables: list[str] = []
    for name, value in zip([*names, *keywords], [*positional, *by_keyword], strict=True):
        variables.append(preamble.new_name(name, f"arg{len(variables)}"))
        lines += code.assignment(variables[-1], value)
    named = zip(keywords, variables[len(positional) :], strict=True)
    called = code.call(function, variables[: len(positional)], named)
    return [*lines, *code.assignment("result", called)]


def _flat_call(inputs: Contract, leaves: Sequence[Doc], method: str) -> list[str]:
    lines = []
    if any(isinstance(size, AtMost) for leaf in inputs.leaves for size in sizes_of(leaf)):
        lines.append(
            "# These are the largest sizes. The file does not record which may be smaller."
        )
    lines += code.assignment("args", Group("[", [("", leaf) for leaf in leaves], "]"))
    return [*lines, f"result = {method}.execute(args)"]


def _mutated(inputs: Contract) -> int:
    """ExecuTorch gives the inputs that it wrote to ahead of the outputs."""
    return sum(isinstance(leaf, Tensor) and bool(leaf.is_mutated) for leaf in inputs.leaves)
