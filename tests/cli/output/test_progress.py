import io
import sys
import threading
from types import SimpleNamespace

import pytest

from treespec_lsp.cli.output import terminal
from treespec_lsp.files.progress import working_on

WIPE = "\r\x1b[K"


class Screen(io.StringIO):
    """A terminal that a test can watch."""

    def __init__(self):
        super().__init__()
        self._changed = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self._changed:
            super().write(text)
            self._changed.notify()

    def comes_to_show(self, text):
        with self._changed:
            return self._changed.wait_for(lambda: text in self.getvalue().rpartition(WIPE)[2], 30)


@pytest.fixture
def open_screen(monkeypatch):
    def open_screen(delay=0):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(terminal, "_PROGRESS_DELAY", delay)
        monkeypatch.setattr(terminal, "_PROGRESS_INTERVAL", 0.001)
        monkeypatch.setattr(sys, "stderr", Screen())
        return sys.stderr

    return open_screen


def test_the_line_follows_the_work_inside_one_file_and_is_wiped(open_screen):
    screen = open_screen()
    files = [SimpleNamespace(path="models/a.pt2"), SimpleNamespace(path="models/b\x1b.pt2")]

    with terminal.progress_shown():
        assert screen.comes_to_show(" s] Working")
        each_file = terminal.with_progress(files)
        next(each_file)
        with working_on("reading the weights", total=200) as task:
            task.done += 50
            assert screen.comes_to_show("Checking 1 of 2: a.pt2, reading the weights 25%")
        next(each_file)
        assert screen.comes_to_show("Checking 2 of 2: b\\x1b.pt2")
        assert list(each_file) == []

    assert screen.getvalue().endswith(WIPE)


def test_other_output_starts_on_a_clean_line(open_screen):
    screen = open_screen()

    with terminal.progress_shown():
        assert screen.comes_to_show("Working")
        terminal.write_lines(["a note"], screen)

    assert f"{WIPE}a note\n" in screen.getvalue()


def test_a_short_run_shows_nothing(open_screen):
    screen = open_screen(delay=600)

    with terminal.progress_shown():
        threading.Event().wait(0.02)

    assert screen.getvalue() == ""


def test_a_pipe_gets_no_line_and_no_thread(open_screen, monkeypatch):
    screen = open_screen()
    monkeypatch.setattr(screen, "isatty", lambda: False)
    before = set(threading.enumerate())

    with terminal.progress_shown():
        assert set(threading.enumerate()) <= before

    assert screen.getvalue() == ""
