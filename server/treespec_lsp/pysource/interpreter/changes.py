"""Makes changes uncertain when the code that made them may not have run."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

# Merges the old value back in after a branch that may not run. It is told whether the branch may
# run many times, and returns whether it had to add `UNKNOWN` for that.
Merge = Callable[[bool], bool]


@dataclass
class Branch:
    """Code that may not run, with its changes by the identity of what they changed."""

    merges: dict[int, list[Merge]] = field(default_factory=dict)
    added_unknown: bool = False


class ChangeLog:
    """Inside a branch, values change as in Python. At its end, the old ones are merged back in."""

    def __init__(self) -> None:
        self._branches: list[Branch] = []

    @property
    def is_in_branch(self) -> bool:
        return bool(self._branches)

    def note(self, changed: object, merge: Merge) -> None:
        if self._branches:
            self._branches[-1].merges.setdefault(id(changed), []).append(merge)

    def forget(self, changed: object) -> None:
        """For the variables of a call or class body that began inside the present branch."""
        if self._branches:
            self._branches[-1].merges.pop(id(changed), None)

    @contextlib.contextmanager
    def maybe(self, *, repeats: bool = False, except_for: object = None) -> Iterator[Branch]:
        """Around code that may run in whole, in part or not at all.

        Args:
            repeats: It may also run many times.
            except_for: Variables that the caller merges itself.
        """
        self._branches.append(branch := Branch())
        try:
            yield branch
        finally:
            self._branches.pop()
            for merge in branch.merges.pop(id(except_for), ()):
                self.note(except_for, merge)
            for merges in branch.merges.values():
                for merge in reversed(merges):
                    branch.added_unknown |= merge(repeats)

    @contextlib.contextmanager
    def outside_branches(self) -> Iterator[None]:
        """Around the import of a module, which looks the same from wherever it is imported."""
        outer, self._branches = self._branches, []
        try:
            yield
        finally:
            self._branches = outer
