"""The files that a wheel holds inside the package, and a checkout at its top."""

import json
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_IS_CHECKOUT = not (_PACKAGE / "schemas").is_dir()
_SCHEMAS = (_PACKAGE.parents[1] if _IS_CHECKOUT else _PACKAGE) / "schemas"

RULES_PAGE = (_PACKAGE.parents[1] / "docs" if _IS_CHECKOUT else _PACKAGE) / "rules.md"


@cache
def load_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((_SCHEMAS / f"{name}.schema.json").read_bytes())
    return schema
