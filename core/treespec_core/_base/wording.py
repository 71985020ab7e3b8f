"""The small phrases that messages share."""

from typing import Any


def describe_json(value: Any) -> str:
    """A JSON value for a message: a short scalar as it is, anything else by its type."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the string {quote(value)}"
    if isinstance(value, int | float):
        return f"the number {quote(value)}"
    return "an array" if isinstance(value, list) else "an object"


def quote(value: Any, limit: int = 60) -> str:
    """`repr`, cut to about `limit` characters."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[: limit - 4]}...{text[-1]}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
