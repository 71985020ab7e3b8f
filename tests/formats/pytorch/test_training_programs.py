"""ExecuTorch 1.4.1 wrote these of a `Linear(4, 2)` that returns `o.sum(), o.detach().argmax(1)`.

Its runtime gives the mutated inputs, those two, the gradients and then the parameters.
"""

import pytest

from tests.building import ROOT, specs_in

FOLDER = ROOT / "tests/data/readers"


@pytest.mark.parametrize(
    ("name", "mutated"),
    [
        ("training", [False]),
        ("training_input_gradient", [False]),
        ("training_mutating", [False, True]),  # It also adds to a buffer.
    ],
)
def test_the_outputs_are_the_models_own(name, mutated):
    specs = specs_in((FOLDER / f"{name}.pte").read_bytes(), "model.pte")
    leaves = {spec.name: spec.contract.leaves for spec in specs}

    assert list(map(str, leaves["out_spec"])) == ["float32[]", "int64[3]"]
    assert [leaf.is_mutated for leaf in leaves["in_spec"]] == mutated
