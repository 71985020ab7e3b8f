"""Exports a model: `python examples/export.py model.pt2`.

Remove a registration or its name from `shop/data.py`, and check this file.
"""

import sys

import torch
from shop.data import Batch, Scores


class Ranker(torch.nn.Module):
    def forward(self, batch: Batch, *, mask: torch.Tensor) -> Scores:
        margin = batch.extras["price"] - batch.extras["cost"]
        score = (batch.tokens * mask).sum(1) + margin
        return Scores(score, -score)


if __name__ == "__main__":
    extras = {"price": torch.ones(2), "cost": torch.ones(2)}
    batch = Batch(torch.ones(2, 8, dtype=torch.int64), extras)
    program = torch.export.export(Ranker(), (batch,), {"mask": torch.ones(2, 8)})
    torch.export.save(program, sys.argv[1])
