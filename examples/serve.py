"""Loads and calls the example model. Change a keyword, a key or a size, and check this file."""

from pathlib import Path

import torch
from shop.data import Batch

MODEL = Path(__file__).parent / "good" / "model.pt2"

model = torch.export.load(MODEL).module()
tokens = torch.ones(2, 8, dtype=torch.int64)
batch = Batch(tokens, {"price": torch.ones(2), "cost": torch.zeros(2)})
print(model(batch, mask=torch.ones(2, 8)))
