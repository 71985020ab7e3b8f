import json
from pathlib import Path

import jsonschema
import pytest

from tests.building import CORPUS, LEAF, ROOT, call, faults, torch_spec
from tests.contract.programs import MULTIPLE_OF_FOUR, operator, program
from treespec_lsp.files.bundled import load_schema

GOLDEN = Path(__file__).with_name("signature_v1.json")
PTE = ROOT / "tests/data/pte"
FILES = [
    *sorted(PTE.iterdir()),
    *sorted(CORPUS.glob("pt2/*")),
    *sorted(CORPUS.glob("other/*")),
    *sorted(CORPUS.glob("hf_dynamo/*")),
    CORPUS / "litdata/nested/index.json",
    CORPUS / "bare/call_args_kwargs.json",
]


def everything(a="s77", b="s27", low=2, guards=MULTIPLE_OF_FOUR):
    return program(
        x=f"float32[{a}, {b}]",
        extras={"labels": f"int64[{a}, {b} + 1]", "weight": None},
        steps="int(s5)",
        mode="sum",
        limit=float("inf"),
        keywords=["mode", "limit"],
        gives={"score": f"float32[{a}, {b} // 4]", "hits": "int64[u0, 1]"},
        ranges={a: (low, 64), "s5": (3, 9)},
        guards=guards,
        nodes=[operator("view", "x", "view"), operator("add_", "view", "add_")],
    )


@pytest.fixture
def printed(treespec, write):
    def printed(content, *flags, name="model.pt2"):
        outcome = treespec("signature", write(name, content), *flags)
        assert outcome.status == 0, outcome.err
        return outcome.out

    return printed


def test_a_call_as_a_person_writes_it(printed):
    assert printed(everything()) == (
        "forward(\n"
        "    x: float32[A, B],\n"
        "    extras: {'labels': int64[A, B + 1], 'weight': None},\n"
        "    steps: int(C),\n"
        "    /, *,\n"
        "    mode: 'sum',\n"
        "    limit: inf,\n"
        ") -> {'score': float32[A, B // 4], 'hits': int64[D, 1]}\n"
        "where 1 <= A <= 64, 8 <= B, 3 <= C <= 9, B % 4 == 0\n"
        "mutates x\n"
        "# Depends on the data: D\n"
    )


def test_imports_and_fields_that_must_stay_none(printed, write):
    write("demo_types.py", (CORPUS / "demo_types.py").read_text())

    text = printed((CORPUS / "pt2/dataclass.pt2").read_bytes())

    assert text.startswith("import demo_types\n\nforward(\n")
    assert "mask=None" in text


def test_sizes_that_guards_equate_become_one(printed):
    sizes = {name: f"L['{name}'].size()[0]" for name in ("new", "mask", "past")}
    guards = [
        "{past} + {new} - {mask} <= 0".format(**sizes),
        "{mask} <= {past} + {new}".format(**sizes),
    ]

    text = printed(program(new="int64[s1]", mask="int64[s2]", past="int64[s3]", guards=guards))

    assert "mask: int64[A + B]" in text
    assert "where" not in text


def test_both_spellings_of_a_multiple_become_one(printed):
    area = "(L['x'].size()[0]*L['x'].size()[1])"
    guards = [f"{area} == 8*({area} // 8)", f"{area} % 8 == 0"]

    texts = {printed(program(x="int64[s1, s2]", guards=it)) for it in (guards, guards[:1])}

    assert texts == {"forward(x: int64[A, B], /) -> None\nwhere (A*B) % 8 == 0\n"}


def test_a_guard_that_cannot_be_read_is_kept(printed):
    text = printed(program(x="int64[s1]", guards=["L['x'].stride()[0] == 1"]))

    assert "where L['x'].stride()[0] == 1" in text


def test_alike_children_fold(printed):
    layer = {"k": "float32[s0, 8]", "v": "float32[s0, 8]"}
    named = {f"layer{n}": "float32[2]" for n in range(32)}

    text = printed(program(cache=[layer] * 32, named=named, others=dict.fromkeys("abcde", 1)))

    assert "[{'k': float32[A, 8], 'v': float32[A, 8]}, ... 31 more alike]" in text
    assert "{'layer0': float32[2], ... 30 more alike, 'layer31': float32[2]}" in text
    assert "{'a': 1, 'b': 1, 'c': 1, 'd': 1, 'e': 1}" in text


def test_text_from_the_file_stays_text(printed):
    assert "\x1b" not in printed(program(**{"a\x1b[2J": "\x1b[2J"}))


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        (PTE / "dyn.pte", "arg1: float32[<=16, <=3],\n    arg2: 2,"),
        (PTE / "dyn.pte", "get_ids(...) -> [1, 2]"),
        (PTE / "mut.pte", "-> float32[5]\nmutates args[0]"),
        (PTE / "f8.pte", "-> float8_e4m3fn[2]"),
        (PTE / "none.pte", "does not record: the values of inputs that are not tensors"),
        (CORPUS / "other/turbine.mlir", "forward(arg0: float32[2], arg1: float32[2], /)"),
        (CORPUS / "litdata/nested/index.json", "sample = {\n    'id': int,"),
    ],
)
def test_each_source_gives_what_it_knows(treespec, path, shown):
    assert shown in treespec("signature", path).out


def test_mlir_binds_its_dynamic_sizes(printed):
    schema = torch_spec(call(LEAF, LEAF, LEAF)).replace('"', "\\22")
    text = f"""
    func.func @main(%arg0: !torch.vtensor<[1,?],si64>, %arg1: !torch.vtensor<[?],bf16>,
        %arg2: !torch.tensor<[2],i1>) attributes {{torch.args_schema = "{schema}"}} {{
      %0 = torch.symbolic_int "s1" {{min_val = 3, max_val = 7}} : !torch.int
      torch.bind_symbolic_shape %arg0, [%0], affine_map<()[s0] -> (1, s0 * 32)> : !torch.vtensor<[1,?],si64>
      torch.bind_symbolic_shape %arg1, [%0], affine_map<()[s0] -> (s0)> : !torch.vtensor<[?],bf16>
    }}"""  # noqa: E501

    signature = " ".join(printed(text, name="m.mlir").split())

    assert "arg0: int64[1, 32*A], arg1: bfloat16[A], arg2: bool[2]," in signature
    assert "where 3 <= A <= 7 mutates args[2]" in signature


def test_show_spells_out_sizes_and_infinity(treespec, write):
    path = write("m.pt2", program(x="float32[s7, 2*s7]", limit=float("inf"), name="Infinity"))

    rows = treespec("show", "--leaves", path).out.split("\n")[1:4]
    leaves = treespec("show", path, "--output-format=json").json["specs"][0]["leaves"]

    assert [row.split(None, 2)[2] for row in rows] == ["float32[A, 2*A]", "= inf", "= 'Infinity'"]
    assert [(it["shape"], it["constant"]) for it in leaves[:2]] == [
        (["s7", "2*s7"], None),
        (None, "inf"),
    ]


def test_the_stored_form_is_the_golden_file_whatever_the_export_chose(printed):
    strict = [guard.replace("L['x']", "L['flat_args'][0]") for guard in reversed(MULTIPLE_OF_FOUR)]

    for content in (everything(), everything("s3", "s99", low=0, guards=strict)):
        assert printed(content, "--output-format=json") == GOLDEN.read_text()


def test_the_golden_file_says_what_its_model_does(printed):
    assert printed(GOLDEN.read_text(), name="s.json") == printed(everything())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_stored_signature_stands_in_for_its_model(treespec, tmp_path, path):
    assert treespec("signature", path, "-o", "stored.json").status == 0
    stored = (tmp_path / "stored.json").read_text()

    jsonschema.validate(json.loads(stored), load_schema("signature"))
    assert treespec("signature", "stored.json", "--output-format=json").out == stored
    assert treespec("check", "stored.json").status == 0
    assert treespec("diff", "stored.json", path, "--output-format=json").json["changes"] == []
    if path.parent.name != "bare":
        for other in FILES[:7]:
            by_stored, by_model = (treespec("diff", old, other) for old in ("stored.json", path))
            # Only a model's own file tells which releases of torch load it.
            lines = by_model.out.splitlines(keepends=True)
            out = "".join(line for line in lines if "no longer loads on torch" not in line)
            assert by_stored == by_model._replace(out=out)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"treespec_signature": 1', '"treespec_signature": 2', ("unknown-version", "2")),
        ('"treespec_signature": 1', '"treespec_signature": null', ("unknown-version", "null")),
        ('"dtype": "int64"', '"dtype": 7', ("schema-violation", "7")),
        ('"role": "input"', '"roll": "input"', ("schema-violation", '"roll"')),
        ('{"label": "mode", "constant": "sum"},', "", ("container-mismatch", '"leaves"')),
        ('"B % 4 == 0"', '"B % 4 == 0",', ("invalid-json", ",")),
    ],
)
def test_check_validates_it(old, new, fault):
    assert faults(GOLDEN.read_text().replace(old, new), "s.json") == [fault]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_may_be_saved_in_any_way(printed, encoding):
    text = json.dumps(json.loads(GOLDEN.read_text()), indent=4, sort_keys=True)
    saved = text.replace("\n", "\r\n").encode(encoding)

    assert printed(saved, "--output-format=json", name="s.json") == GOLDEN.read_text()


def test_it_is_written_over_a_signature_but_over_nothing_else(treespec, write):
    model, baseline = write("m.pt2", everything()), write("s.json", GOLDEN.read_text()[:100])

    assert treespec("signature", model, "-o", model).status == 2
    assert treespec("signature", model, "-o", baseline).status == 0
    assert (model.read_bytes()[:2], baseline.read_text()) == (b"PK", GOLDEN.read_text())
