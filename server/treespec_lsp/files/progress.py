"""What is being worked on, and how far it has come. Any layer says it, and a terminal shows it."""

from collections.abc import Iterator
from contextlib import contextmanager


class Task:
    """A piece of work. If it has a `total`, whoever does it counts `done` up to that."""

    def __init__(self, title: str, total: int) -> None:
        self.title = title
        self.total = total
        self.done = 0


_running: list[Task] = []


@contextmanager
def working_on(title: str, total: int = 0) -> Iterator[Task]:
    """Name the work that the block does. It prints nothing itself."""
    task = Task(title, total)
    _running.append(task)
    try:
        yield task
    finally:
        _running.remove(task)


def running_tasks() -> list[Task]:
    """The outermost first."""
    return _running.copy()
