"""A script that torch runs and the checker checks."""

from typing import NamedTuple


class Case(NamedTuple):
    """`files` are those of its project besides the package `shop` and the `script` itself."""

    rule: str
    code: str
    files: dict | None = None
    script: str = "script.py"

    def may_load(self, model):
        return any(model.stem in text for text in [self.code, *(self.files or {}).values()])
