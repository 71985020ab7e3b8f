"""How each runtime loads a program, as code."""

import re
from typing import NamedTuple

from treespec_lsp.contract.leaves import Tensor
from treespec_lsp.contract.program import Program
from treespec_lsp.example.code import NoExampleError, literal
from treespec_lsp.formats.common.archives import MAIN_PROGRAM

_NAME_IN_ARCHIVE = re.compile(r"(?:^|/)(?:models/([^/]+)\.json$|data/aotinductor/([^/]+)/)")
_TORCH_LEAVES = "from torch.utils._pytree import tree_leaves"
_WIDE_DTYPES = {"float64", "int64", "uint64", "complex128"}


class Loading(NamedTuple):
    """Code that loads a program.

    Attributes:
        function: What is called then.
        leaves_import: The statement that gives the library's `tree_leaves`.
    """

    imports: list[str]
    lines: list[str]
    function: str
    leaves_import: str = _TORCH_LEAVES


def loading_of(program: Program, path: str, member: str | None, variable: str) -> Loading:
    """Loads the program, which was read from `member` of the file at `path`, into `variable`."""
    origin = program.facts.origin
    if origin == "jax-export":
        return _jax(program, path)
    if origin == "executorch":
        lines = [
            f"program = Runtime.get().load_program({literal(path)})",
            f"{variable} = program.load_method({literal(program.name or 'forward')})",
        ]
        return Loading(["import torch", "from executorch.runtime import Runtime"], lines, variable)
    if origin == "stored-signature":
        raise NoExampleError("a stored signature cannot be loaded; name its model")
    if origin not in ("torch-export", "aotinductor"):
        raise NoExampleError("it is no .pt2, .pte or file of jax.export")
    if member is None:
        raise NoExampleError("torch loads only the whole .pt2 archive; name that")
    found = _NAME_IN_ARCHIVE.search(member)
    name = found[1] or found[2] if found else MAIN_PROGRAM
    load = _compiled if origin == "aotinductor" else _exported
    return load(path, name, variable)


def _exported(path: str, name: str, variable: str) -> Loading:
    if name == MAIN_PROGRAM:
        line = f"{variable} = torch.export.load({literal(path)}).module()"
        return Loading(["import torch"], [line], variable)
    package = "torch.export.pt2_archive._package"
    lines = [
        f"exported = {package}.load_pt2({literal(path)}).exported_programs",
        f"{variable} = exported[{literal(name)}].module()",
    ]
    return Loading(["import torch", f"import {package}"], lines, variable)


def _compiled(path: str, name: str, variable: str) -> Loading:
    if name == MAIN_PROGRAM:
        load = f"aoti_load_package({literal(path)})"
    else:
        load = f"package.load_package({literal(path)}, {literal(name)})"
    line = f"{variable} = torch._inductor.{load}"
    return Loading(["import torch", "import torch._inductor.package"], [line], variable)


def _jax(program: Program, path: str) -> Loading:
    lines = [f"exported = jax.export.deserialize(bytearray(Path({literal(path)}).read_bytes()))"]
    leaves = (leaf for side in program.contracts for leaf in side.leaves)
    if any(isinstance(leaf, Tensor) and leaf.dtype in _WIDE_DTYPES for leaf in leaves):
        lines.insert(0, 'jax.config.update("jax_enable_x64", True)')
    imports = ["from pathlib import Path", "import jax", "import jax.numpy as jnp"]
    return Loading(imports, lines, "exported.call", "from jax.tree_util import tree_leaves")
