"""Checks serialized treespecs without running anything that they name.

The names in `__all__` are the public surface. The modules of this package are private.
"""

from treespec_lsp.checker import check
from treespec_lsp.config import Config, SettingsError
from treespec_lsp.diagnostics import Diagnostic, Report
from treespec_lsp.text.ranges import Position
from treespec_lsp.version import __version__

__all__ = ["Config", "Diagnostic", "Position", "Report", "SettingsError", "__version__", "check"]
