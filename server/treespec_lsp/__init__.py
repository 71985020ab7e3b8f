"""Checks serialized treespecs without running anything that they name.

The names in `__all__` are the public surface. The modules of this package are private.
"""

import typing as _typing

from treespec_lsp.version import __version__

__all__ = [
    "CallError",
    "CallProblem",
    "Config",
    "Diagnostic",
    "Position",
    "Report",
    "SettingsError",
    "Signature",
    "SignatureChange",
    "SignatureDiff",
    "SignatureLeaf",
    "__version__",
    "check",
    "diff",
    "signature",
]

if _typing.TYPE_CHECKING:
    from treespec_lsp.api.diffs import SignatureChange, SignatureDiff, diff
    from treespec_lsp.api.errors import CallError, CallProblem
    from treespec_lsp.api.signatures import Signature, SignatureLeaf, signature
    from treespec_lsp.checker import check
    from treespec_lsp.config import Config, SettingsError
    from treespec_lsp.diagnostics import Diagnostic, Report
    from treespec_lsp.text.ranges import Position
else:
    _MODULES = {
        "check": "checker",
        "Position": "text.ranges",
        **dict.fromkeys(["Config", "SettingsError"], "config"),
        **dict.fromkeys(["Diagnostic", "Report"], "diagnostics"),
        **dict.fromkeys(["CallError", "CallProblem"], "api.errors"),
        **dict.fromkeys(["Signature", "SignatureLeaf", "signature"], "api.signatures"),
        **dict.fromkeys(["SignatureChange", "SignatureDiff", "diff"], "api.diffs"),
    }

    def __getattr__(name: str) -> object:
        """Each name is imported when first used, so that a command imports only what it needs."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
