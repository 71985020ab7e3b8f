"""The record of a value that the codec cannot store."""

from typing import Any, NamedTuple


class _Place(NamedTuple):
    path: str
    type: type[Any]


class ContextProblem(_Place):
    """A value that the codec cannot store: the pair `(path, type)`, with a `reason`.

    >>> (problem,) = pytree.context_problems({"hooks": [print]})
    >>> problem.path, problem.reason
    ("['hooks'][0]", 'it is a function')

    Attributes:
        path: The way to the value, such as `layers[3].window`; `""` for the object itself.
        type: Its class.
        reason: Why it cannot be stored.
    """

    __module__ = "treespec_core"
    reason = ""

    def __str__(self) -> str:
        return f"cannot store {self.type.__name__} at {self.path or 'the root'}: {self.reason}"
