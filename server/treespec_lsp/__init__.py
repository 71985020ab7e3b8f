"""Checks serialized treespecs without running anything that they name.

The names in `__all__` are the public surface. The modules of this package are private.
"""

import typing as _typing

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.diagnostics import Diagnostic, Report
from treespec_lsp.text.ranges import Position
from treespec_lsp.version import __version__

__all__ = ["Config", "Diagnostic", "Position", "Report", "SettingsError", "__version__", "check"]

if _typing.TYPE_CHECKING:
    from treespec_lsp.checker import check
else:

    def __getattr__(name: str) -> object:
        """`check` imports every rule and reader, which a command does only if it needs them."""
        if name != "check":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from treespec_lsp.checker import check

        return check

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
