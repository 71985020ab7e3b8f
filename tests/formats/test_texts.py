import json

import pytest

from tests.building import (
    LEAF,
    ROOT,
    call,
    diagnostics,
    dict_of,
    faults,
    native_spec,
    node,
    specs_in,
    torch_spec,
)
from treespec_lsp.contract.leaves import caption
from treespec_lsp.formats.dispatch import read_file
from treespec_lsp.formats.texts import read_text

SPEC = torch_spec(dict_of(a=LEAF))


def mlir_string(text):
    return "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in text.encode()
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package.json", '{"name": "x", "version": 1, "root": true}'),
        ("tsconfig.json", '// comment\n{"test_spec": 1,}'),
        ("rows.json", '[1, {"type": "row"}]'),
        ("index.json", '{"weight_map": {"a": "b"}'),
        ("prose.json", '{"note": "a node has children_spec"}'),
        ("torch.schema.json", (ROOT / "schemas/torch.schema.json").read_text()),
        ("native.schema.json", (ROOT / "schemas/native.schema.json").read_text()),
        ("test_export.py", f'in_spec_ = R"({SPEC})"'),
        ("other.cpp", 'in_spec_ = "fast";'),
        ("empty.cpp", 'in_spec_ = R"()";'),
        ("comment.mlir", '// torch.args_schema = "[1, oops"'),
    ],
)
def test_other_files_hold_nothing(path, text):
    assert not any(read_text(path, text).contents)


@pytest.mark.parametrize(
    "text",
    [
        '[1, {"type": "builtins.li',
        '{"namespace": "", "none_is_leaf": true, "ro',
        f"// the signature\n{SPEC}",
        f"```json\n{SPEC}\n```\n",
        f"<<<<<<< ours\n{SPEC}\n=======\n{SPEC}\n>>>>>>> theirs",
        repr(json.loads(SPEC)),
    ],
)
def test_a_broken_spec_is_still_recognised_by_content(text):
    assert [each.rule for each in diagnostics(text, "signature.json")] == ["invalid-json"]


def test_specs_in_any_json_are_named_by_pointer():
    text = json.dumps({"a/b": [0, {"state": SPEC}], "native": native_spec(LEAF), "n": "[1, 2]"})

    assert [(s.name, s.dialect) for s in specs_in(text, "x.json")] == [
        ("/a~1b/1/state", "torch"),
        ("/native", "native"),
    ]


@pytest.mark.parametrize("config", [None, {"data_spec": None, "data_format": None}])
def test_an_index_without_a_spec_is_no_fault_in_a_walk(config, tmp_path):
    text = json.dumps({"chunks": [], "config": config})
    (tmp_path / "index.json").write_text(text)

    assert list(read_file(str(tmp_path / "index.json"), named=False)) == []
    assert [each.message for each in diagnostics(text, "index.json")] == [
        "this index has no data_spec"
    ]


def test_a_spec_that_is_not_a_string():
    text = json.dumps({"chunks": [], "config": {"data_spec": [1, LEAF]}})

    assert faults(text, "index.json") == [("unreadable-file", '"data_spec"')]


def test_json_lines():
    twice = torch_spec(dict_of(a=LEAF, b=LEAF)).replace('\\"b', '\\"a')
    text = "\r\n".join(json.dumps({"spec": spec}) for spec in [SPEC, None, twice])

    assert [spec.name for spec in specs_in(text, "log.jsonl")] == ["/spec", "3:/spec"]
    assert faults(text, "log.jsonl") == [("duplicate-key", "a")]


def test_forward_meta():
    outputs = [{"shape": [2, 3], "dtype": "float32"}]
    meta = {"input_pytree_spec": None, "output_pytree_spec": SPEC, "output_signature": outputs}

    (spec,) = specs_in(json.dumps(meta), "functions/forward.meta")

    assert (spec.name, caption(spec.contract.leaf(0))) == ("out_spec", "float32[2, 3]")


def test_cpp_literals_may_be_split_inside_an_escape_and_have_delimiters():
    cut = SPEC.index("\\") + 1
    text = f'in_spec_ =\nR"({SPEC[:cut]})"\nR"x({SPEC[cut:-2]})x" "\\175\\x5d"\n;'

    assert specs_in(text, "w.cpp")[0].embedding.text == SPEC


def test_mlir_with_several_functions_nested_types_and_wide_characters():
    spec = torch_spec(call(LEAF, **{"é😀": LEAF})).replace("\\\\u00e9\\\\ud83d\\\\ude00", "é😀")
    attributes = f'torch.args_schema = "{mlir_string(spec)}"'
    returns = f'torch.return_schema = "{mlir_string(torch_spec(LEAF))}"'
    text = f"""
      func.func private @helper(%a: i32) {{ }}
      func.func @first(%a: !torch.vtensor<[?,4],f16> {{x.y = "a,)"}}, %b: tuple<i1, i8>)
          -> tensor<2x?xf32> attributes {{{attributes}, {returns}}} {{ }}
      util.func public @second(%a: (i32, i32) -> i32, %b: tensor<f32>) attributes {{{attributes}}}
    """

    specs = specs_in(text, "m.mlir")

    assert [(s.name, caption(s.contract.leaf(0))) for s in specs] == [
        ("first/in_spec", "f16[s0, 4]"),
        ("first/out_spec", "f32[2, s1]"),
        ("second/in_spec", ""),
    ]
    assert specs[0].embedding.text == spec
    assert faults(text, "m.mlir") == []


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity"])
def test_a_native_file_is_strict_json(number):
    text = native_spec(node("x.Y", {"NaN": float(number), "b": f'"{number}'}))

    assert faults(text) == [("invalid-json", number)]
    assert faults(json.dumps({"spec": text}), "x.json") == [("invalid-json", number)]
    assert faults(torch_spec(node("x.Y", {"a": float(number)}))) == []


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("shapes.json", [1, {"type": "circle", "context": "2d"}]),
        ("shapes.json", [1, {"type": "svg.circle", "context": {"fill": []}, "radius": 2}]),
        ("shapes.json", {"drawing": '[1, {"type": "circle", "context": "2d"}]'}),
        ("index.json", {"chunks": [{"name": "a.js"}], "config": {"data_spec": "v2"}}),
        ("index.json", {"chunks": [], "config": {"data_spec": {"version": 2}}}),
    ],
)
def test_another_tools_json_with_keys_like_ours_is_left_alone(name, data):
    assert not any(read_text(name, json.dumps(data)).contents)


def test_a_spec_of_a_custom_type_is_known_before_it_is_fully_typed():
    assert read_text("a.json", '[1, {"type": "shop.Batch", "context": "').contents.specs
