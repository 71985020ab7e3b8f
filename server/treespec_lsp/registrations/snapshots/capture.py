"""Takes a snapshot by running `probe.py`. This is the only place that starts a process."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treespec_lsp.config import Config, source_folders
from treespec_lsp.formats.common.operators import is_torchs_own
from treespec_lsp.pysource.environment import find_environment
from treespec_lsp.registrations.records import Layout
from treespec_lsp.registrations.scan import library_facts
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.registrations.snapshots.reader import FORMAT, VERSION

_OUTPUT_LINES_SHOWN = 10
# The layout of a registration shows in the name of its unflatten function, or of its node's kind.
_LAYOUTS: dict[str, Layout] = {
    "_namedtuple_unflatten": "namedtuple",
    "register_dataclass.<locals>._unflatten_fn": "dataclass",
    "register_dataclass_as_pytree_node.<locals>.default_unflatten_fn": "dataclass",
    "NamedTupleKind": "namedtuple",
    "DataclassKind": "dataclass",
    "GenericKind": "attributes",
    "GraphKind": "tagged",
}


class CaptureError(Exception):
    """No snapshot could be taken. The message says at which step, and why."""


def capture(config: Config, steps: Sequence[str], timeout: float) -> dict[str, Any]:
    """Imports each `module`, or calls each `module:function`, and gives the snapshot document."""
    interpreter = find_environment(config).interpreter
    probe = Path(__file__).with_name("probe.py").read_text("utf-8")
    # On Windows a process that an import leaves running keeps the output file from being deleted.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report_path, log_path = Path(folder, "report.json"), Path(folder, "output.txt")
        roots = [str(root) for root in source_folders(config)]
        registries = {registry: REGISTRIES[registry].module for registry in ("torch", "litdata")}
        request = json.dumps(
            {"report": str(report_path), "roots": roots, "steps": steps, "registries": registries}
        )
        status = _run([str(interpreter), "-B", "-c", probe, request], log_path, timeout)
        report = json.loads(report_path.read_bytes()) if report_path.exists() else {}
        output = log_path.read_text("utf-8", "replace").splitlines()[-_OUTPUT_LINES_SHOWN:]
    if "types" in report:
        return _document(report, steps)
    doing = report.get("doing", f"starting {interpreter}")
    if "error" in report:
        raise CaptureError(f"{doing} failed in {interpreter}: {report['error']}")
    if status is None:
        problem = f"{doing} did not finish in {timeout:g} s; raise --timeout if it is only slow"
    else:
        problem = f"{doing} ended the process with " + (
            f"signal {-status}" if status < 0 else f"exit code {status}"
        )
    raise CaptureError("\n".join([problem, *(f"  | {line}" for line in output)]))


def _run(command: list[str], log_path: Path, timeout: float) -> int | None:
    """The exit status, or `None` if the time ran out. Except on Windows, its children end too."""
    # A file, unlike a pipe, cannot be held open by a process that an import leaves behind.
    with log_path.open("wb") as log:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        except OSError as error:
            raise CaptureError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _document(report: dict[str, Any], steps: Sequence[str]) -> dict[str, Any]:
    def entries(*registries: str) -> list[dict[str, Any]]:
        found = [
            _entry(seen)
            for seen in report["types"]
            if seen["registry"] in registries
            and seen["name"] != library_facts.NO_NAME
            and seen["name"] not in REGISTRIES[seen["registry"]].built_in_names
        ]
        return sorted(
            found,
            key=lambda entry: (entry["dialect"], entry["namespace"], entry["name"]),
        )

    operators = (
        operator for operator in report["operators"] if not is_torchs_own(operator["name"])
    )
    return {
        "format": FORMAT,
        "version": VERSION,
        "modules": list(steps),
        "versions": report["versions"],
        "types": entries("native", "torch"),
        "litdata_types": entries("litdata"),
        "operators": sorted(operators, key=lambda operator: operator["name"]),
    }


def _entry(seen: dict[str, Any]) -> dict[str, Any]:
    cls = dict(seen["class"])
    bases, metaclass = cls.pop("bases"), cls.pop("metaclass")
    if library_facts.is_model_output(bases):
        cls["kind"] = "model-output"
    entry = {
        "name": seen["name"],
        "dialect": "native" if seen["registry"] == "native" else "torch",
        "namespace": seen["namespace"],
        "layout": _layout(seen, bases),
    }
    if metaclass == library_facts.RENAMING_METACLASS:
        entry["renamed_fields"] = dict(library_facts.RENAMED_FIELDS)
    return {
        **entry,
        **{key: seen[key] for key in ("import", "call") if key in seen},
        "class": cls,
    }


def _layout(seen: dict[str, Any], bases: list[str]) -> Layout:
    if seen["registry"] == "native":
        return _LAYOUTS.get(seen["kind"], "custom")
    module, qualname = seen["unflatten"]["module"], seen["unflatten"]["qualname"]
    layout = _LAYOUTS.get(qualname) if module.startswith(f"{seen['registry']}.") else None
    if seen["has_codec"]:
        return "namedtuple" if layout == "namedtuple" else "custom"
    has_windows = library_facts.CACHE_WINDOWS_FUNCTION in seen["unflatten"]["neighbours"]
    return library_facts.layout_written_by(module, bases, has_windows) or layout or "json"
