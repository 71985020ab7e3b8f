import json
import shutil

import pytest

from tests.building import (
    CASES,
    CORPUS,
    LEAF,
    call,
    diagnostics,
    dict_of,
    list_of,
    litdata_index,
    native_spec,
    node,
    program_json,
    pt2,
    root_signature,
    torch_spec,
    tuple_of,
)
from treespec_lsp import check

TYPES_OFF = {"known_types": ["*"], "source_roots": []}


def only_message(data, path):
    (diagnostic,) = diagnostics(data, path)
    assert diagnostic.rule == "container-mismatch"
    return diagnostic.message


def graph_list(program, name):
    return program["graph_module"]["signature"][name]


def point_fields(program):
    return program["graph_module"]["treespec_namedtuple_fields"]["demo.Point"]["field_names"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("kwargs", lambda p: graph_list(p, "input_specs").pop(), "7 leaves, but the graph has 6"),
        ("kwargs", lambda p: graph_list(p, "output_specs").pop(), "has 3 user outputs"),
        ("kwargs", lambda p: root_signature(p)["forward_arg_names"].pop(0), "has 4 names"),
        ("kwargs", lambda p: root_signature(p)["forward_arg_names"].reverse(), "keyword arguments"),
        (
            "kwargs",
            lambda p: root_signature(p).update(in_spec=torch_spec(tuple_of(*[LEAF] * 7))),
            "has to be (args, kwargs)",
        ),
        (
            "kwargs",
            lambda p: root_signature(p).update(
                in_spec=root_signature(p)["in_spec"].replace(
                    '[{"type": "builtins.tuple"', '[{"type": "builtins.list"', 1
                )
            ),
            "has to be (args, kwargs)",
        ),
        (
            "kwargs",
            lambda p: root_signature(p).update(out_spec=native_spec(LEAF)),
            "native dialect",
        ),
        ("namedtuple", lambda p: point_fields(p).append("z"), "3 field names listed"),
    ],
)
def test_a_program_against_its_specs(name, damage, message):
    program = program_json(name)
    damage(program)

    assert message in only_message(pt2(model=program), "m.pt2")


def test_mutations_are_no_outputs():
    program = program_json()
    graph_list(program, "output_specs").insert(0, {"buffer_mutation": {"buffer_name": "count"}})

    assert diagnostics(pt2(model=program), "m.pt2") == []


def test_too_few_keys_is_one_fault_and_not_two():
    index = litdata_index(node("builtins.dict", '["a", "b"]', LEAF), ["int", "int"])

    assert [each.rule for each in diagnostics(index, "index.json")] == ["child-count-mismatch"]


def test_data_format():
    message = only_message(litdata_index(dict_of(a=LEAF), ["int", "str"]), "index.json")

    assert message == "data_spec has 1 leaf, but data_format has 2 items"


def wrapper(inputs, outputs):
    lines = [f'inputs_info_[{n}].name = "arg{n}";' for n in range(inputs)]
    lines += [f'outputs_info_[{n}].name = "output{n}";' for n in range(outputs)]
    specs = f'in_spec_ = R"({torch_spec(call(LEAF, LEAF))})"; out_spec_ = R"({torch_spec(LEAF)})";'
    return "\n".join([*lines, specs])


def test_a_compiled_model_may_have_fewer_inputs_but_no_other_outputs():
    assert diagnostics(wrapper(1, 1), "w.cpp") == []
    assert "2 leaves, but the compiled model has 3 inputs" in only_message(wrapper(3, 1), "w.cpp")
    assert "1 leaf, but the compiled model has 2 outputs" in only_message(wrapper(2, 2), "w.cpp")


def test_mlir_arguments_and_results():
    text = (CORPUS / "other/turbine.mlir").read_text()

    assert "has 1 argument" in only_message(text.replace(", %arg1: tensor<2xf32>", ""), "m.mlir")
    assert "has 2 results" in only_message(text.replace("(tensor<2xf32>, ", "("), "m.mlir")


def test_forward_meta_outputs():
    meta = {"output_pytree_spec": torch_spec(LEAF), "output_signature": [{}, {}]}

    assert "output_signature has 2 items" in only_message(json.dumps(meta), "forward.meta")


def test_export_json_against_its_kwargs_and_its_archive(tmp_path):
    shutil.copy(CORPUS / "hf_dynamo/model.pt2", tmp_path)
    text, path = (CORPUS / "hf_dynamo/export.json").read_text(), tmp_path / "export.json"

    assert "'ids'" in only_message(text.replace('"input_ids": {', '"ids": {'), path)
    assert "differs from that of model.pt2" in only_message(text.replace("logits", "loss"), path)


def test_the_odd_worker_is_named_with_the_path(tmp_path):
    for rank, tags in [(0, 3), (1, 2), (2, 2), (10, 2)]:
        index = litdata_index(dict_of(tags=list_of(*[LEAF] * tags)), ["int"] * tags)
        (tmp_path / f"{rank}.index.json").write_text(index)
    (tmp_path / "3.index.json").write_text('{"chunks": [], "config": null}')

    (diagnostic,) = check(tmp_path, TYPES_OFF).diagnostics

    assert (diagnostic.path, diagnostic.key_path) == (str(tmp_path / "0.index.json"), "['tags']")
    assert "1.index.json and 2 other workers" in diagnostic.message


def test_the_ragged_list_case():
    (diagnostic,) = check(sorted(CASES.glob("10-*")), TYPES_OFF).diagnostics

    assert "['tags']: expected list with 2 children, found 3" in diagnostic.message
    assert "as an array" in diagnostic.help


def test_a_named_file_that_cannot_exist_is_not_looked_for():
    text = (CORPUS / "hf_dynamo/export.json").read_text()
    assert '"model.pt2"' in text

    assert diagnostics(text.replace('"model.pt2"', r'"mo\u0000del.pt2"'), "export.json") == []


def worker_index(encodings=("int", "float"), **settings):
    index = json.loads(litdata_index(dict_of(sensor=LEAF, reading=LEAF), encodings))
    index["config"] |= settings
    return json.dumps(index)


def test_the_worker_with_another_encoding_is_named_with_the_leaf(write, tmp_path):
    for rank, encoding in enumerate(["float", "int", "float"]):
        write(f"{rank}.index.json", worker_index(["int", encoding], types={"reading": rank}))

    (diagnostic,) = check(tmp_path, TYPES_OFF).diagnostics

    assert diagnostic.message == (
        "data_format of 1.index.json differs from that of 0.index.json and 1 other worker at "
        "sample['reading']: expected 'float', found 'int'"
    )
    assert diagnostic.start.column == worker_index(["int", "int"]).index('"int"]') + 1


def test_the_worker_with_another_setting_is_named(write, tmp_path):
    write("0.index.json", worker_index(compression="zstd"))
    write("1.index.json", worker_index(compression=None))
    write("2.index.json", worker_index())

    first, second = (each.message for each in check(tmp_path, TYPES_OFF).diagnostics)

    assert first.startswith("'compression' of 1.index.json differs from that of 0.index.json")
    assert second.endswith("expected 'zstd', found no such key")


def test_an_unsaved_worker_index_counts_in_place_of_its_file(write):
    write("0.index.json", worker_index())
    path = write("1.index.json", worker_index(["int", "int"]))

    assert diagnostics(worker_index(), path) == []
    assert "found 'str'" in only_message(worker_index(["int", "str"]), path)
