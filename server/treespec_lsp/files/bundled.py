"""The files that a wheel holds inside the package, and a checkout at its top."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastjsonschema import JsonSchemaValueException

_PACKAGE = Path(__file__).parents[1]
_IS_CHECKOUT = not (_PACKAGE / "schemas").is_dir()
_SCHEMAS = (_PACKAGE.parents[1] if _IS_CHECKOUT else _PACKAGE) / "schemas"

RULES_PAGE = (_PACKAGE.parents[1] / "docs" if _IS_CHECKOUT else _PACKAGE) / "rules.md"


@cache
def load_schema(name: str) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads((_SCHEMAS / f"{name}.schema.json").read_bytes())
    return schema


def schema_error(name: str, data: object) -> "JsonSchemaValueException | None":
    """The first thing in `data` that the schema of that name does not allow."""
    from fastjsonschema import JsonSchemaValueException

    # Compiling the details of errors takes several times as long, and valid data needs none.
    # Without them fastjsonschema cannot compile `const`, so our schemas use `enum` for that.
    for is_detailed in (False, True):
        try:
            _validator(name, is_detailed)(data)
            break
        except JsonSchemaValueException as error:
            if is_detailed:
                return error
    return None


@cache
def _validator(name: str, is_detailed: bool) -> Callable[[object], object]:
    import fastjsonschema

    validator: Callable[[object], object] = fastjsonschema.compile(
        load_schema(name), detailed_exceptions=is_detailed
    )
    return validator
