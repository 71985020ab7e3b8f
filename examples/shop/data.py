"""What the example model takes and returns. Importing this module registers both with torch."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.utils._pytree as pytree


@dataclass
class Batch:
    tokens: torch.Tensor
    extras: dict[str, torch.Tensor]


class Scores(NamedTuple):
    buy: torch.Tensor
    skip: torch.Tensor


torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")
pytree._register_namedtuple(Scores, serialized_type_name="shop.Scores")
