"""Finds an installed torch, and the files that say what it can load."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.files.stamp import stamp_of
from treespec_lsp.loading.release import ReleaseNumber, release_number

SCHEMA_FILE = "torch/_export/serde/schema.py"
OPERATORS_FILE = "torchgen/packaged/ATen/native/native_functions.yaml"

_TEXT_VARIABLE = re.compile(r"""^(\w+)[^=\n]*= *["']([^"'\n]+)""", re.M)
# A build for ROCm calls its devices `cuda` too.
_GPU_TYPES = {"cuda": "cuda", "hip": "cuda", "xpu": "xpu"}


class Installation(NamedTuple):
    """An installed torch.

    Attributes:
        folder: The one that holds `torch` and `torchgen`.
        gpu_types: Which of the devices `cuda` and `xpu` it was built for.
    """

    folder: Path
    number: ReleaseNumber
    gpu_types: frozenset[str]

    def read(self, name: str) -> str:
        """Nothing, if the file cannot be read."""
        return _read(self.folder / name)

    def file_sizes(self) -> list[int]:
        """They tell a nightly or patched build from the release of its number."""
        stamps = (stamp_of(self.folder / name) for name in (SCHEMA_FILE, OPERATORS_FILE))
        return [stamp.size if stamp else 0 for stamp in stamps]


def find_installation(import_path: Iterable[Path]) -> Installation | None:
    for folder in import_path:
        variables = dict(_TEXT_VARIABLE.findall(_read(folder / "torch/version.py")))
        if number := release_number(variables.get("__version__", "")):
            gpu_types = frozenset(kind for name, kind in _GPU_TYPES.items() if name in variables)
            return Installation(folder, number, gpu_types)
    return None


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return ""
