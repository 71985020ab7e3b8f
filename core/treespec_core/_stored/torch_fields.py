"""The context that torch stores for a dataclass: `[[fields with a child], [None fields]]`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from treespec_core._base.json_text import is_names

TORCH_FIELDS_FORM = "[[fields with a child], [fields that were None]]"
"""The layout, for messages."""


class TorchFields(NamedTuple):
    """The two lists of field names, in the order in which the context has them."""

    with_child: Sequence[str]
    none: Sequence[str] = ()

    def text(self) -> str:
        """The context as a file holds it."""
        return json.dumps([list(self.with_child), list(self.none)])


WITH_CHILD_AT, NONE_AT = (0,), (1,)
"""The way to each list inside the decoded context."""


def read_torch_fields(value: Any) -> TorchFields | None:
    """The fields that a decoded context lists; `None` if it has another shape."""
    if isinstance(value, list) and len(value) == 2 and all(map(is_names, value)):
        return TorchFields(*value)
    return None
