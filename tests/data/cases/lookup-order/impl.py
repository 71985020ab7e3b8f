import dataclasses

import torch


@dataclasses.dataclass
class BatchImpl:
    a: int


@dataclasses.dataclass
class Other:
    a: int


for cls in (BatchImpl, Other):
    torch.export.register_dataclass(
        cls, serialized_type_name="shop." + cls.__name__.removesuffix("Impl")
    )
