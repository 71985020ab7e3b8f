"""Finds the specs in a file. Each module knows one kind of file, and none knows any rule.

`read_file`, `read_stream` and `read_text` tell the kinds apart by content.
"""

from treespec_lsp.sources.dispatch import read_file, read_stream
from treespec_lsp.sources.texts import read_text

__all__ = ["read_file", "read_stream", "read_text"]
