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

from treespec_core._internal import BUILT_IN_NAMES
from treespec_lsp.config import Config, source_folders
from treespec_lsp.discovery.environment import find_environment
from treespec_lsp.discovery.library_facts import NO_NAME
from treespec_lsp.discovery.snapshot import FORMAT, VERSION

_OUTPUT_LINES_SHOWN = 10


class CaptureError(Exception):
    """No snapshot could be taken. The message says at which step, and why."""


def capture(config: Config, steps: Sequence[str], timeout: float) -> dict[str, Any]:
    """Imports each `module`, or calls each `module:function`, and gives the snapshot document."""
    interpreter = find_environment(config).interpreter
    probe = Path(__file__).with_name("probe.py").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        report_path, log_path = Path(folder, "report.json"), Path(folder, "output.txt")
        roots = [str(root) for root in source_folders(config)]
        request = json.dumps({"report": str(report_path), "roots": roots, "steps": list(steps)})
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
    """The exit status, or `None` if the time ran out. Nothing that it started outlives it."""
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
    types = [
        entry
        for entry in report["types"]
        if entry["name"] != NO_NAME and entry["name"] not in BUILT_IN_NAMES[entry["dialect"]]
    ]
    return {
        "format": FORMAT,
        "version": VERSION,
        "modules": list(steps),
        "versions": report["versions"],
        "types": sorted(types, key=lambda it: (it["dialect"], it["namespace"], it["name"])),
    }
