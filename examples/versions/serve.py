"""Calls the first version with more rows than it takes. `treespec check` marks the line."""

from pathlib import Path

import torch
from shop.data import Batch

model = torch.export.load(Path(__file__).parent / "v1.pt2").module()

tokens = torch.ones(100, 8, dtype=torch.int64)
extras = {"price": torch.ones(100), "cost": torch.zeros(100)}
scores = model(Batch(tokens, extras), mask=torch.ones(100, 8))
