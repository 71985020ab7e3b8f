"""The product as users get it: a wheel, a git URL, a pre-commit hook and the CI jobs."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from itertools import takewhile

import pytest
from packaging.tags import mac_platforms

from tests.building import ROOT

KERNEL = "treespec_core/_kernel/_speedups.abi3.so"


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, check=False, **options)
    return done.returncode, (done.stdout + done.stderr).decode()


def succeed(*command, cwd, **options):
    status, output = run(*command, cwd=cwd, **options)
    assert status == 0, output
    return output


def commit_all(folder):
    succeed("git", "init", "--quiet", cwd=folder)
    succeed("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    succeed("git", *identity, "commit", "--quiet", "--message", "All", cwd=folder)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that nothing can reach the checkout."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("core", "server", "schemas", "docs", "scripts"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--outdir", folder, cwd=repository)
    return next(folder.glob("*.whl"))


def test_what_the_wheel_holds(wheel):
    names = zipfile.ZipFile(wheel).namelist()

    assert "-cp311-abi3-" in wheel.name
    assert [name for name in names if name.endswith((".so", ".c", ".h"))] == [KERNEL]
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
        "treespec_core",
        "treespec_lsp",
    }
    schemas = [f"treespec_lsp/schemas/{path.name}" for path in (ROOT / "schemas").iterdir()]
    assert {"treespec_core/py.typed", "treespec_lsp/py.typed", *schemas} <= set(names)


@pytest.mark.parametrize("platform", ["macosx-14.6-arm64", "macosx-10.13-universal2"])
def test_installers_on_macos_accept_the_tag_of_the_wheel(repository, tmp_path, platform):
    """Python is only told that it is on a Mac, so the kernel inside is this machine's."""
    command = (sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path)
    succeed(*command, cwd=repository, env=os.environ | {"_PYTHON_HOST_PLATFORM": platform})
    (built,) = tmp_path.glob("*.whl")

    assert built.stem.rpartition("-")[2] in mac_platforms((15, 0), "arm64")


def test_the_wheel_for_the_extension_is_pure(repository, tmp_path):
    pure = os.environ | {"TREESPEC_PURE_PYTHON": "1"}
    command = (sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path)
    succeed(*command, cwd=repository, env=pure)
    (built,) = tmp_path.glob("*.whl")

    assert built.name.endswith("-py3-none-any.whl")
    assert KERNEL not in zipfile.ZipFile(built).namelist()


@pytest.mark.parametrize("source", ["folder", "sdist", "git"])
def test_without_a_compiler_the_pure_engine_is_installed(source, wheel, repository, tmp_path):
    requirement = {
        "folder": repository,
        "sdist": next(wheel.parent.glob("*.tar.gz")),
        "git": f"git+{repository.as_uri()}",
    }[source]
    install = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-cache-dir", "--target")
    no_compiler = os.environ | {"CC": str(tmp_path / "missing-cc")}
    succeed(*install, tmp_path, requirement, cwd=tmp_path, env=no_compiler)
    code = (
        "import treespec_core as pytree, treespec_core._internal as internal; "
        "print(internal.KERNEL_NAME, pytree.tree_map(abs, {'a': [-1]}))"
    )

    assert succeed(sys.executable, "-S", "-c", code, cwd=tmp_path) == "pure Python {'a': [1]}\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_check_and_the_server_work_once_installed(source, wheel, repository, tmp_path):
    succeed(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    requirement = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    succeed(tmp_path / "env/bin/pip", "install", requirement, cwd=tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    misspelt = '[1, {"type": null, "context": null, "children_specs": []}]'
    (tmp_path / "s.treespec").write_text(misspelt)
    command = tmp_path / "env/bin/treespec"

    assert succeed(command, "--version", cwd=tmp_path).endswith("engine kernel: C\n")
    assert "all fine" in succeed(command, "check", "examples/good", cwd=tmp_path)
    status, output = run(command, "check", "examples/broken", "s.treespec", cwd=tmp_path)
    assert status == 1
    assert "did you mean 'shop.Batch'" in output
    assert "found 'children_specs'" in output

    with subprocess.Popen(
        [command, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(method, params, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more})
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            server.stdin.flush()

        def receive(mark):
            while True:
                header = b"".join(takewhile(bytes.strip, server.stdout))
                body = server.stdout.read(int(re.search(rb"Length: (\d+)", header)[1]))
                if mark in body:
                    return json.loads(body)

        document = {"uri": (tmp_path / "s.treespec").as_uri(), "languageId": "json", "version": 1}
        able = {"textDocument": {"publishDiagnostics": {"codeDescriptionSupport": True}}}
        send("initialize", {"processId": os.getpid(), "rootUri": None, "capabilities": able}, id=1)
        receive(b"capabilities")
        send("initialized", {})
        send("textDocument/didOpen", {"textDocument": document | {"text": misspelt}})
        (diagnostic,) = receive(b"publishDiagnostics")["params"]["diagnostics"]

    assert diagnostic["code"] == "schema-violation"
    assert "/treespec_lsp/rules.md" in diagnostic["codeDescription"]["href"]


def pre_commit(project, *arguments):
    environment = os.environ | {"PRE_COMMIT_HOME": str(project.parent / "home")}
    return run(sys.executable, "-m", "pre_commit", *arguments, cwd=project, env=environment)


def configure_hook(project, repository, hook):
    revision = succeed("git", "rev-parse", "HEAD", cwd=repository).strip()
    hooks = {"repo": str(repository), "rev": revision, "hooks": [{"id": hook}]}
    (project / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [hooks]}))


def test_the_pre_commit_hooks(repository, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT / "examples", project)
    (project / "package.json").write_text("{}")
    commit_all(project)

    def try_repo(*arguments):
        return pre_commit(project, "try-repo", repository, *arguments)

    passed = try_repo("treespec-check", "--files", "package.json", "good/model.pt2")
    failed = try_repo("--all-files")

    assert (passed[0], failed[0]) == (0, 1), passed[1] + failed[1]
    assert "Passed" in passed[1]
    assert "nothing registers 'shop.Bacth'" in failed[1]
    assert "files were modified by this hook" in failed[1]


def test_the_hook_stops_a_commit_of_python_that_breaks_a_committed_model(repository, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT / "examples", project, ignore=shutil.ignore_patterns("broken"))
    configure_hook(project, repository, "treespec-check")
    (project / "good/batch.treespec").unlink()
    commit_all(project)
    (project / ".gitignore").write_text("*.pt2\n")
    source = project / "shop/data.py"

    def run_hook():
        succeed("git", "add", "--all", cwd=project)
        return pre_commit(project, "run")

    source.write_text(source.read_text() + "# A harmless change.\n")
    harmless = run_hook()
    source.write_text(source.read_text().replace('"shop.Batch"', '"shop.Minibatch"'))
    renamed = run_hook()
    source.unlink()
    deleted = run_hook()

    assert (harmless[0], "Passed" in harmless[1]) == (0, True), harmless[1]
    for status, output in (renamed, deleted):
        assert status == 1
        assert "nothing registers 'shop.Batch'" in output
        assert "good/model.pt2" in output


def test_the_verify_hook_stops_a_commit_once_a_model_breaks_its_baseline(repository, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT / "examples/shop", project / "shop")
    shutil.copy(ROOT / "examples/versions/v1.pt2", project / "ranker.pt2")
    shutil.copy(ROOT / "examples/versions/v1.signature.json", project / "ranker.signature.json")
    (project / "treespec.toml").write_text('[models.ranker]\npath = "ranker.pt2"\n')
    (project / ".gitignore").write_text("*.pt2\n")
    configure_hook(project, repository, "treespec-verify")
    commit_all(project)

    unchanged = pre_commit(project, "run")
    shutil.copy(ROOT / "examples/versions/v2.pt2", project / "ranker.pt2")
    changed = pre_commit(project, "run")

    assert (unchanged[0], "Passed" in unchanged[1]) == (0, True), unchanged[1]
    assert changed[0] == 1
    assert "the dtype was int64, is int32" in changed[1]


def test_the_workflows_are_valid(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    github = [block for block in blocks if "runs-on" in block]
    gitlab = [block for block in blocks if "script:" in block]
    own = (ROOT / ".github/workflows/ci.yml").read_text()

    assert github
    assert gitlab
    for schema, texts in {"github-workflows": [*github, own], "gitlab-ci": gitlab}.items():
        for text in texts:
            (tmp_path / "job.yml").write_text(text)
            checker = (sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema)
            succeed(*checker, "job.yml", cwd=tmp_path)
