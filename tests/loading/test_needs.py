from tests.building import CORPUS, zipped
from tests.loading.cases import ODD, PLAIN, REPORTED, edited, package_members


def rows(outcome):
    return [" ".join(line.split()) for line in outcome.out.splitlines()[1:]]


def test_an_exported_program(treespec, write):
    write("model.pt2", PLAIN.read_bytes())

    assert treespec("needs", "model.pt2") == (
        0,
        "model.pt2\n"
        "  loader   torch.export.load\n"
        "  torch    written by 2.13.0+cpu; loads on 2.9 to 2.14\n"
        "  devices  cpu\n"
        "  imports  none\n",
        "",
    )


def test_devices_imports_and_the_modules_of_pickles(treespec, write, no_torch):
    def needs(path):
        return rows(treespec("needs", write("m.pt2", path.read_bytes()), "--python", no_torch))

    assert "devices cuda:0" in needs(ODD / "cuda_no_weights.pt2")
    assert "devices cpu" in needs(ODD / "cuda_graph_only.pt2")
    assert "pickles import hv_quant" in needs(ODD / "subclass_weight.pt2")
    assert "imports torch.ao.quantization.fx._decomposed" in needs(REPORTED / "quantized_op.pt2")
    assert needs(ODD / "other_name.pt2")[0].endswith(".load_pt2")


def test_an_operator_is_traced_to_its_module(treespec, write):
    write("model.pt2", edited(PLAIN, b"aten.relu", b"shop.boost"))
    assert "no import found shop::boost" in rows(treespec("needs", "model.pt2"))

    write("ops.py", 'import torch\ntorch.library.define("shop::boost", "(Tensor x) -> Tensor")')
    assert rows(treespec("needs", "model.pt2"))[-1] == "imports ops"


def test_a_compiled_package(treespec, write):
    write("model.pt2", zipped(package_members(DEVICE_KEY="cuda", COMPUTE_CAPABILITY="90")))

    assert rows(treespec("needs", "model.pt2")) == [
        "loader torch._inductor.aoti_load_package",
        "torch loads on 2.8 to 2.14",
        "devices cuda",
        "platform linux-x86_64",
        "instruction set AVX2, and all that the compiling machine has (-march=native)",
        "GPU architecture 90",
        "libc GLIBC_2.34",
        "libstdc++ GLIBCXX_3.4.29",
        "imports none",
    ]
    (needs,) = treespec("needs", "model.pt2", "--output-format", "json").json["files"]
    assert needs["compiled"] == [
        {
            "name": "model",
            "device": "cuda",
            "platform": "linux",
            "machine": "x86_64",
            "instruction_set": "AVX2",
            "march_native": True,
            "gpu_architecture": "90",
            "library_versions": {"GLIBC": "2.34", "GLIBCXX": "3.4.29"},
        }
    ]


def test_an_executorch_program_also_without_a_spec(treespec, write):
    program = (REPORTED / "cumprod.pte").read_bytes()
    compact = treespec("needs", write("compact.pte", program.replace(b"[1, {", b"T2#1#")))

    assert (compact.status, rows(compact)[:2]) == (
        0,
        ["backends none", "kernels aten::cumprod.out"],
    )
    assert rows(treespec("needs", REPORTED / "cumprod.pte")) == rows(compact)
    assert "backends BackendWithCompilerDemo" in rows(treespec("needs", REPORTED / "backend.pte"))


def test_what_executorch_saved_is_for_its_own_loader(treespec, findings):
    edge = CORPUS / "other/executorch_edge.pt2"

    assert rows(treespec("needs", edge))[:2] == ["loader executorch.exir.load", "devices cpu"]
    assert findings(edge) == findings(edge, "--torch", "2.13") == []


def test_every_kind_of_file_has_the_same_keys(treespec):
    paths = [PLAIN, REPORTED / "cumprod.pte", CORPUS / "bare/leaf.json"]

    model, program, spec = treespec("needs", "--output-format", "json", *paths).json["files"]

    assert model.keys() == program.keys() == spec.keys()
    assert (model["written_by"], program["releases"]) == ("2.13.0+cpu", None)


def test_a_damaged_file_is_reported_and_hides_no_other(treespec, write):
    write("good.pt2", PLAIN.read_bytes())
    write("cut.pt2", PLAIN.read_bytes()[:5000])

    both, alone = treespec("needs", "."), treespec("needs", "cut.pt2")

    assert (both.status, alone.status) == (1, 2)
    assert "good.pt2" in both.out
    assert "cut.pt2" not in both.out
    assert "truncated" in both.err
    assert "truncated" in alone.err
    assert treespec("needs", "good.pt2", "absent.pt2").status == 2


def test_text_from_a_file_stays_text(treespec, write):
    write("model.pt2", zipped(package_members(CPU_ISA="\x1b[2J\n::error::x")))

    out = treespec("needs", "model.pt2").out

    assert "\x1b" not in out
    assert not any(line.lstrip().startswith("::") for line in out.splitlines())
