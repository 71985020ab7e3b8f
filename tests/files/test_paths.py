import os
from pathlib import Path

import pytest

from tests.platforms import IS_WINDOWS, native, windows_only
from treespec_lsp.files.paths import expand_wildcards, from_working_folder, path_below, path_key
from treespec_lsp.files.stamp import stamp_of
from treespec_lsp.files.walk import Patterns, walk


def test_the_spellings_of_a_path_have_one_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert path_key("./a/../b") == path_key(tmp_path / "b") != path_key("c")
    assert (path_key("b") == path_key("B")) == IS_WINDOWS


@pytest.mark.parametrize(
    ("folder", "path", "rest"),
    [
        ("/a", "/a/B/c", "B/c"),
        ("/", "/a", "a"),
        ("/a", "/a", None),
        ("/a", "/ab/c", None),
        ("/A", "/a/b", "b" if IS_WINDOWS else None),
    ],
)
def test_what_is_below_a_folder(folder, path, rest):
    assert path_below(os.path.abspath(folder), os.path.abspath(path)) == (rest and native(rest))


def test_patterns_ignore_case_where_paths_do(write, tmp_path):
    write(".gitignore", "*.LOG\n")
    kept, *others = [write(name, "") for name in ("a.json", "a.log", "Old/b.json")]

    files = set(walk(tmp_path, Patterns.compile(tmp_path, ["/old", ".gitignore"])))

    assert files == ({kept} if IS_WINDOWS else {kept, *others})


@windows_only
def test_a_walk_takes_any_case_for_its_folders(write, tmp_path):
    kept, _ = write("Models/a.json", ""), write("Models/b.json", "")
    exclude = Patterns.compile(Path(str(tmp_path).swapcase()), ["b.json"])

    assert list(walk(tmp_path, exclude, within=tmp_path / "models")) == [kept]


@windows_only
def test_a_path_on_another_drive_stays_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    elsewhere = "Y:\\a.pt2" if tmp_path.drive == "X:" else "X:\\a.pt2"

    assert from_working_folder(elsewhere) == elsewhere
    assert from_working_folder(tmp_path / "a.pt2") == "a.pt2"


def test_wildcards_are_expanded_where_the_shell_does_not(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("v[1]/b.pt2", "v[1]/a.pt2", "v1/c.pt2"):
        write(name, "")
    pattern = native("v[1]/*.pt2")
    matches = [native("v[1]/a.pt2"), native("v[1]/b.pt2")] if IS_WINDOWS else [pattern]

    assert expand_wildcards([pattern, "*.none", "-"]) == [*matches, "*.none", "-"]


def test_a_write_of_the_same_size_changes_the_stamp_though_the_ctime_stays(write, monkeypatch):
    path = write("a.json", "1")
    os.utime(path, (0, 0))
    created = os.stat(path).st_ctime_ns
    real_stat = os.stat

    def stat_as_on_windows(path):
        status = real_stat(path)
        return os.stat_result(status, {"st_ctime_ns": created, "st_mtime_ns": status.st_mtime_ns})

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat_as_on_windows)
        before, unchanged = stamp_of(path), stamp_of(path)
        path.write_text("2")
        after = stamp_of(path)

    assert before == unchanged != after


def test_no_file_has_no_stamp(tmp_path):
    assert stamp_of(tmp_path / "absent") is stamp_of("a\0b") is None
