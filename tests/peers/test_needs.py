"""What a file shows by itself, on fresh exports, with torch as the judge."""

import subprocess
import sys

import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode

from tests.building import CORPUS
from tests.loading.cases import REPORTED
from treespec_lsp import check

X = torch.arange(24.0).reshape(2, 3, 4).sin()


class Attention(nn.Module):
    def forward(self, x):
        rate = 0.5 if self.training else 0.0
        return nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=rate)


class Recurrent(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.lstm = nn.LSTM(4, 4, layers, dropout=0.5)

    def forward(self, x):
        return self.lstm(x)[0]


LAYERS = {
    "dropout": nn.Dropout,
    "dropout of zero": lambda: nn.Dropout(0.0),
    "dropout in place": lambda: nn.Sequential(nn.Tanh(), nn.Dropout1d(inplace=True)),
    "alpha dropout": nn.AlphaDropout,
    "attention": Attention,
    "one recurrent layer": lambda: Recurrent(1),
    "two recurrent layers": lambda: Recurrent(2),
    "batch norm": lambda: nn.BatchNorm1d(3),
    "batch norm without statistics": lambda: nn.BatchNorm1d(3, track_running_stats=False),
    "instance norm": lambda: nn.InstanceNorm1d(3),
    "instance norm with statistics": lambda: nn.InstanceNorm1d(3, track_running_stats=True),
}


def saved(program, path):
    torch.export.save(program, path)
    return path


def rules(path):
    return [each.rule for each in check(path).diagnostics]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LAYERS)
def test_training_mode_is_reported_exactly_where_it_changes_the_result(name, tmp_path):
    torch.manual_seed(0)
    model = LAYERS[name]()
    expected = model.eval()(X)
    for is_training in (False, True):
        programs = [torch.export.export(model.train(is_training), (X,))]
        if name in ("dropout", "batch norm"):
            programs.append(programs[0].run_decompositions())
        for program in programs:
            differs = not torch.allclose(program.module()(X), expected, atol=1e-5)

            assert rules(saved(program, tmp_path / "m.pt2")) == (
                ["training-mode"] if differs else []
            )


def test_weights_without_data_load_and_are_useless(tmp_path):
    with FakeTensorMode():
        fake = torch.export.export(nn.Linear(4, 2), (torch.ones(4),))
    fake.example_inputs = None
    meta = torch.export.export(nn.Linear(4, 2, device="meta"), (X.to("meta"),))
    fake_file, meta_file = saved(fake, tmp_path / "fake.pt2"), saved(meta, tmp_path / "meta.pt2")

    assert not torch.export.load(fake_file).module()(torch.ones(4)).any()
    with pytest.raises(RuntimeError, match="meta"):
        torch.export.load(meta_file).module()(X)
    assert rules(fake_file) == rules(meta_file) == ["empty-weights"]


def test_damaged_weights_load_silently(treespec, tmp_path):
    model = nn.Linear(4, 2)
    path = saved(torch.export.export(model, (X,)), tmp_path / "m.pt2")
    assert treespec("check", "--weights", path).status == 0
    path.write_bytes(path.read_bytes().replace(model.bias.detach().numpy().tobytes(), bytes(8)))

    outcome = treespec("check", "--weights", path)

    assert not torch.export.load(path).state_dict["bias"].any()
    assert outcome.status == 1
    assert "the weight 'bias'" in outcome.out


def test_the_import_that_needs_names_makes_a_quantized_model_load(treespec, write):
    write("m.pt2", (REPORTED / "quantized_op.pt2").read_bytes())
    (needs,) = treespec("needs", "m.pt2", "--output-format", "json").json["files"]
    script = f"""
import contextlib, torch
with contextlib.suppress(RuntimeError):
    {needs["loaders"][0]}("m.pt2")
    print("loaded without the import")
import {", ".join(needs["imports"])}
{needs["loaders"][0]}("m.pt2")
"""

    assert (
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
        == b""
    )


def test_a_transformers_export_needs_only_its_own_loader(treespec, write):
    write("export.json", (CORPUS / "hf_dynamo/export.json").read_bytes())

    (needs,) = treespec("needs", "export.json", "--output-format", "json").json["files"]

    assert needs["loaders"] == ["transformers.exporters.ExportedModel.from_pretrained"]
    assert needs["imports"] == needs["calls"] == []
