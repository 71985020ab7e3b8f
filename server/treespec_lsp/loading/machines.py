"""The devices and the platform that a model needs."""

import sys
from typing import Literal, NamedTuple

from treespec_lsp.formats.common.archives import Archive, CompiledModel
from treespec_lsp.loading.graph import ExportedGraph

DevicePart = Literal["compiled code", "weights", "sample inputs", "nodes"]

WITHOUT_DATA = ("meta", "fake")

_SYSTEMS = {"darwin": "macos", "win32": "windows"}
_MACHINES = {"amd64": "x86_64", "x64": "x86_64", "arm64": "aarch64"}


class Platform(NamedTuple):
    """A part that is not known is `None`."""

    system: str | None
    machine: str | None

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    def differs_from(self, other: "Platform") -> bool:
        pairs = zip(self._spelt_alike(), other._spelt_alike(), strict=True)
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def _spelt_alike(self) -> tuple[str, str]:
        machine = (self.machine or "").lower()
        return self.system or "", _MACHINES.get(machine, machine)


def named_platform(name: str) -> Platform:
    """`name` is such as `linux-x86_64`."""
    system, _, machine = name.partition("-")
    return Platform(_SYSTEMS.get(system, system), machine)


def this_platform() -> Platform:
    import platform

    return named_platform(f"{sys.platform}-{platform.machine()}")


def platform_of(model: CompiledModel) -> Platform:
    return Platform(model.system and _SYSTEMS.get(model.system, model.system), model.machine)


def needed_devices(archive: Archive) -> dict[str, DevicePart]:
    """Each device, such as `cpu` or `cuda:0`, with the first part of the file that is on it."""
    found: list[tuple[str | None, DevicePart]] = []
    found += [(model.device, "compiled code") for model in archive.compiled]
    for parts in archive.exported:
        found += [(weight.device, "weights") for weight in parts.weights]
        for pickle in parts.weight_pickles.values():
            found += [(device, "weights") for device in pickle.devices]
        found += [(device, "sample inputs") for device in parts.samples.devices]
        found += [(device, "nodes") for device in ExportedGraph(parts.graph).devices]
    devices: dict[str, DevicePart] = {}
    for device, part in found:
        if device and device not in WITHOUT_DATA:
            devices.setdefault(device, part)
    return devices
