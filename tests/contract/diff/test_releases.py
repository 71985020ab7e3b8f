"""Files that real releases wrote."""

from tests.building import ROOT
from tests.contract.programs import program

RELEASES, ODD = ROOT / "tests/data/releases", ROOT / "tests/data/odd"
T = "float32[2]"


def test_fewer_releases_break_only_a_target_among_them(treespec):
    old, new = RELEASES / "2.7/plain.pt2", RELEASES / "2.13/plain.pt2"
    dropped = "the new file no longer loads on torch 2.7 and 2.8; it loads on 2.9 to 2.14"

    assert treespec("diff", old, new, "--torch=2.9")[:2] == (
        0,
        f"note: {dropped}\nThe signatures are the same.\n",
    )
    assert treespec("diff", old, new, "--torch=2.8")[:2] == (
        1,
        f"breaking: {dropped} [breaks all callers]\n",
    )
    assert treespec("diff", new, old, "--torch=2.8").out == "The signatures are the same.\n"


def test_the_guards_that_came_with_torch_2_9_break(treespec):
    old, new = RELEASES / "2.8/cnn.pt2", RELEASES / "2.9/cnn.pt2"
    treespec("signature", old, "-o", "old.json")

    for baseline in (old, "old.json"):
        outcome = treespec("diff", baseline, new, "--torch=2.9")
        assert outcome.status == 1
        assert "the guard x.shape[2] % 2 == 0 is new; size 3 now fails" in outcome.out


def test_the_order_of_a_dict_counts_up_to_torch_2_9(treespec, write):
    old, new = (write(f"{keys}.pt2", program(x=dict.fromkeys(keys, T))) for keys in ("ab", "ba"))

    assert treespec("diff", old, new, "--caller=python", "--torch=2.10").status == 0
    assert treespec("diff", old, new, "--caller=python", "--torch=2.9").status == 1


def test_weights_on_another_device_break(treespec):
    outcome = treespec("diff", ODD / "cuda_graph_only.pt2", ODD / "cuda_no_weights.pt2")

    assert outcome[:2] == (1, "breaking: loading needed cpu, and needs cuda [breaks all callers]\n")


def test_a_baseline_without_devices_says_so(treespec, write):
    model = RELEASES / "2.13/plain.pt2"
    stored = treespec("signature", model, "--output-format=json").out
    early = write("early.json", stored.replace(', "device": "cpu"', ""))

    assert "not compared" not in treespec("diff", write("now.json", stored), model).out
    assert treespec("diff", early, model)[:2] == (
        0,
        "The signatures are the same.\nnot compared: the old file does not record devices\n",
    )
