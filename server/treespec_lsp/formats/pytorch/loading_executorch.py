"""The backends and kernels that the methods of an ExecuTorch program call."""

from collections.abc import Iterable

from treespec_lsp.formats.common.archives import RuntimeParts
from treespec_lsp.formats.common.flatbuffer import Flatbuffer

# Field numbers in ExecuTorch's program.fbs.
_PLAN_OPERATORS, _PLAN_DELEGATES = 6, 7
_NAME, _OVERLOAD = 0, 1
_LONGEST_NAME = 256


def runtime_parts(buffer: Flatbuffer, plans: Iterable[int]) -> RuntimeParts:
    """`plans` are the methods' tables. Raises `DamagedError`."""

    def text(table: int, field: int) -> str:
        return buffer.text(buffer.vector(table, field, 1)[:_LONGEST_NAME])

    backends, kernels = set(), set()
    for plan in plans:
        for delegate in map(buffer.follow, buffer.vector(plan, _PLAN_DELEGATES)):
            backends.add(text(delegate, _NAME))
        for operator in map(buffer.follow, buffer.vector(plan, _PLAN_OPERATORS)):
            kernels.add(f"{text(operator, _NAME)}.{text(operator, _OVERLOAD)}".rstrip("."))
    return RuntimeParts(sorted(backends), sorted(kernels))
