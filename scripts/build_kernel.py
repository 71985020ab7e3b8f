"""The build hook that compiles the engine's C kernel. If it cannot, the wheel is pure Python."""

import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

KERNEL = "treespec_core/_kernel"


class KernelHook(BuildHookInterface):
    scratch: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if os.environ.get("TREESPEC_PURE_PYTHON", "") not in ("", "0"):
            return
        folder = Path(self.root, "core", KERNEL)
        self.scratch = tempfile.mkdtemp()
        try:
            binary = compile_kernel(folder / "c", self.scratch)
        except Exception as error:  # A missing or broken compiler fails in many ways.
            self.app.display_warning(f"Building without the C kernel: {error}")
            return
        if version == "editable":
            # A running process may have the old file mapped, so it must not be overwritten.
            (folder / binary.name).unlink(missing_ok=True)
            shutil.copy(binary, folder)
        else:
            build_data.update(tag=f"cp311-abi3-{platform_tag()}", pure_python=False)
            build_data["force_include"][str(binary)] = f"{KERNEL}/{binary.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch is not None:
            shutil.rmtree(self.scratch)


def platform_tag() -> str:
    """The platform that setuptools compiles for, as installers spell it."""
    platform = sysconfig.get_platform()
    if platform.startswith("macosx-"):
        _, version, architecture = platform.split("-", 2)
        major = int(version.split(".")[0])
        if major >= 11:  # From there on, installers know no minor version but 0.
            platform = f"macosx-{major}.0-{architecture}"
    return platform.replace("-", "_").replace(".", "_")


def compile_kernel(sources: Path, scratch: str) -> Path:
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise RuntimeError("this Python has no stable ABI")
    flags = ["-O3", "-g0", "-fvisibility=hidden"]
    if sys.platform == "linux":
        flags.append("-fno-plt")
    extension = Extension(
        "_speedups",
        sorted(map(str, sources.glob("*.c"))),
        py_limited_api=True,
        extra_compile_args=["/std:c11"] if sys.platform == "win32" else flags,
    )
    command: Any = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
    command.build_lib = command.build_temp = scratch
    command.ensure_finalized()
    command.run()
    return Path(command.get_ext_fullpath(extension.name))
