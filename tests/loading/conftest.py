import pytest

from treespec_lsp.cli import main


@pytest.fixture
def no_torch(tmp_path):
    """A Python environment with no packages."""
    (tmp_path / "bare/lib/python3.11/site-packages").mkdir(parents=True)
    return tmp_path / "bare"


@pytest.fixture
def findings(treespec, write, no_torch):
    """The diagnostics of `check` for a path or an archive's bytes. No torch is installed."""

    def run(file, *flags):
        path = write("model.pt2", file if isinstance(file, bytes) else file.read_bytes())
        outcome = treespec("check", path, "--output-format", "json", "--python", no_torch, *flags)
        return outcome.json["diagnostics"]

    return run


@pytest.fixture
def summary(capsys, monkeypatch, tmp_path):
    """The exit code of `check`, and all that it says on standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["check", *map(str, arguments)])
        return status, capsys.readouterr().err.splitlines()

    return run
