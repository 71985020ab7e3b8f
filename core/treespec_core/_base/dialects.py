"""The names and the version of the serialized forms."""

from typing import Literal, TypeAlias

Dialect: TypeAlias = Literal["native", "torch"]

SERIALIZATION_PROTOCOL = 1
"""The newest version of the native format, and the only one of torch's."""
