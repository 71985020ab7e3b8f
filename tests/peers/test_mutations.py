"""What the readers of torch's files say of an input, against what torch does with it."""

import io

import pytest
import torch
from torch.export import Dim
from torch.export.experimental import _export_forward_backward
from torch.nn import functional

from tests.building import specs_in

pytestmark = pytest.mark.filterwarnings("ignore")


def in_a_block(x, y):
    with torch.no_grad():
        x.t().reshape(-1).mul_(2)
        y.reshape(-1).mul_(2)


WRITES = {
    "reshape that copies": lambda x, y: x.t().reshape(-1).mul_(2),
    "reshape that views": lambda x, y: x.reshape(2, -1).mul_(2),
    "flatten that copies": lambda x, y: x[None].permute(0, 2, 1).flatten(1).mul_(2),
    "flatten of a slice": lambda x, y: x[:, ::2].flatten().mul_(2),
    "ravel of a slice": lambda x, y: x[:, 0].ravel().mul_(2),
    "split axis of a transpose": lambda x, y: x.t().reshape(2, 2, -1).mul_(2),
    "reshape_as": lambda x, y: x.t().reshape_as(y).mul_(2),
    "bounds": lambda x, y: torch.clamp(x + 5, x, y, out=torch.empty_like(x)),
    "bounds and out": lambda x, y: torch.clamp(x + 5, x + 1, x + 2, out=y),
    "two results": lambda x, y: torch.aminmax(y[None] + 1, dim=0, out=(x, y)),
    "einsum that transposes": lambda x, y: torch.einsum("ij->ji", x).mul_(2),
    "implicit einsum": lambda x, y: torch.einsum("...ji", x).mul_(2),
    "einsum that sums": lambda x, y: torch.einsum("ij->i", x).mul_(2),
    "einsum of two": lambda x, y: torch.einsum("ij,ij->ij", x, y).mul_(2),
    "broadcast": lambda x, y: torch.broadcast_tensors(x, y)[1].mul_(2),
    "atleast": lambda x, y: torch.atleast_2d(x, y)[1].mul_(2),
    "unsafe chunk": lambda x, y: x.unsafe_chunk(2, 1)[0].mul_(2),
    "dropout of nothing": lambda x, y: functional.dropout(x, 0.0, True).mul_(2),
    "block": in_a_block,
}


def saved(program):
    torch.export.save(program, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "is_dynamic"),
    [*((name, False) for name in WRITES), ("reshape that copies", True), ("block", True)],
)
def test_an_input_is_mutated_if_torch_changes_it(name, is_dynamic):
    class Model(torch.nn.Module):
        def forward(self, x, y):
            WRITES[name](x, y)
            return x.sum() + y.sum()

    Model()(*(given := (torch.ones(3, 4), torch.ones(3, 4))))
    sizes = [{0: Dim.AUTO}] * 2 if is_dynamic else None
    program = torch.export.export(
        Model(), (torch.ones(3, 4), torch.ones(3, 4)), None, dynamic_shapes=sizes
    )

    leaves = specs_in(saved(program), "model.pt2")[0].contract.leaves

    assert [leaf.is_mutated for leaf in leaves] == [bool((each != 1).any()) for each in given]


def test_a_joint_program_gives_its_loss_first(treespec, write):
    class Training(torch.nn.Linear):
        def forward(self, x):
            scores = super().forward(x)
            return scores.sum(), scores.detach().argmax(1)

    program = torch.export.export(Training(4, 2), (torch.ones(3, 4),), strict=True)
    path = write("joint.pt2", saved(_export_forward_backward(program)))

    assert "-> (float32[], int64[3])" in treespec("signature", path).out
    assert treespec("check", path).status == 0


def test_a_compiled_package_takes_the_small_sizes_that_its_program_takes(treespec, write, tmp_path):
    class Pairs(torch.nn.Module):
        def forward(self, x):
            return x * 3

    half = Dim("half", min=1, max=8)
    program = torch.export.export(Pairs(), (torch.ones(6),), dynamic_shapes=[{0: 2 * half}])
    plain = write("plain.pt2", saved(program))
    package = torch._inductor.aoti_compile_and_package(
        program, package_path=str(tmp_path / "c.pt2")
    )

    assert torch._inductor.aoti_load_package(package)(torch.ones(2)).tolist() == [3, 3]
    assert treespec("diff", plain, package).status == 0
    with pytest.raises(RuntimeError) as caught:
        torch._inductor.package.load_package(package, "encoder")
    said = treespec("explain", "-", stdin=str(caught.value)).out
    assert "load_package(path, 'model')" in said
