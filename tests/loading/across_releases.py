"""Exports models, or loads them, in whichever torch runs this file. It needs nothing else.

    python across_releases.py export FOLDER
    python across_releases.py load FILE...

Loading prints, as JSON, the error of each file, or null.
"""

import json
import logging
import sys
import warnings
from pathlib import Path

import torch
from torch.export import Dim


class Function(torch.nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor)

    def forward(self, x):
        return self.function(x)


class Named(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name, self.heads = name, torch.nn.ModuleDict({name: torch.nn.Linear(4, 2)})

    def forward(self, x):
        return self.heads[self.name](x)


def without_gradients(x):
    with torch.no_grad():
        y = x + 1
    return y * 2


def checked_bits(x):
    count = x.sum().long().item()
    torch._check((count & 3) == 0)
    return x + count


def branching(x):
    return torch.cond(x.sum() > 0, lambda t: t.sin(), lambda t: t.cos(), (x,))


def spectrum(x):
    return torch.stft(x[0], 2, window=x[1, :2], center=False, return_complex=True).abs()


MODELS = {
    "linear": lambda: torch.nn.Linear(4, 2),
    "normed": lambda: torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Dropout()).eval(),
    "cond": lambda: Function(branching),
    "no_grad": lambda: Function(without_gradients),
    "stft": lambda: Function(spectrum),
    "qr": lambda: Function(lambda x: torch.ops.aten.qr(x)[0]),
    "complex": lambda: Function(lambda x: x * 2j),
    "uint16_value": lambda: Function(lambda x: x.to(torch.uint16)),
    "uint32_value": lambda: Function(lambda x: x.to(torch.uint32)),
    "uint32_weight": lambda: Function(torch.sin, table=torch.ones(2, dtype=torch.uint32)),
    "float8_weight": lambda: Function(torch.sin, table=torch.ones(2).to(torch.float8_e5m2)),
    "comma": lambda: Named("a,b"),
    "semicolon": lambda: Named("a;b"),
    "comma_in_parentheses": lambda: Named("(1,2)"),
    "comma_in_brackets": lambda: Named("[1,2]"),
    "open_bracket": lambda: Named("a(b"),
    "checked_bits": lambda: Function(checked_bits),
    "size_root": lambda: Function(lambda x: x.new_ones(torch.sym_int(torch.sym_sqrt(x.shape[0])))),
    "size_bits": lambda: Function(lambda x: x.new_ones(x.shape[0] & 3)),
    "size_half": lambda: Function(lambda x: x.new_ones(x.shape[0] // 2)),
    "scaled_by_size_root": lambda: Function(lambda x: x / torch.sym_sqrt(x.shape[0])),
    "scaled_by_size_bits": lambda: Function(lambda x: x * (x.shape[0] | 1)),
}


def export(folder):
    """Leaves out the models that this release cannot export or save."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in MODELS.items():
        path = folder / f"{name}.pt2"
        try:
            shapes = [{0: Dim.AUTO}] if "size" in name else None
            program = torch.export.export(
                make(), (torch.ones(6, 4),), dynamic_shapes=shapes, strict=False
            )
            torch.export.save(program, path)
        except Exception:
            path.unlink(missing_ok=True)


def error_of(path):
    try:
        torch.export.load(path)
    except Exception as error:
        return f"{type(error).__name__}: {str(error.__cause__ or error)[:200]}"
    return None


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]))
    else:
        print(json.dumps({path: error_of(path) for path in sys.argv[2:]}))
