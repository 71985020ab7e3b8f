"""The error of a call that does not fit a signature."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class CallProblem:
    """One fault of a call.

    Attributes:
        kind: Such as `unknown-keyword`, `dtype` or `size`.
        label: The input at fault, such as `batch.tokens`; empty for the call as a whole.
        axis: For a size of a tensor, its axis.
        message: One line that says it all.
    """

    kind: str
    label: str
    axis: int | None
    message: str


class CallError(ValueError):
    """A call does not fit a signature. Its text has a line for each of its `problems`."""

    __module__ = "treespec_lsp"

    def __init__(self, problems: Iterable[CallProblem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(problem.message for problem in self.problems))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.problems,), vars(self)
