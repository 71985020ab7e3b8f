import ast
import io
import json
import tokenize

import pytest

from tests.building import CORPUS, LEAF, ROOT, call, dict_of, node, pt2, torch_spec, tuple_of
from tests.contract.programs import MULTIPLE_OF_FOUR, program
from tests.contract.signature.test_signature import GOLDEN, everything

PTE = ROOT / "tests/data/pte"


@pytest.fixture
def script(treespec, write):
    def script(content, *flags):
        write("model.pt2", content)
        outcome = treespec("example", "model.pt2", *flags)
        assert outcome.status == 0, outcome.err
        return outcome.out

    return script


def sizes_in(text):
    statements = [each for each in ast.parse(text).body if isinstance(each, ast.Assign)]
    numbers = [each for each in statements if isinstance(each.value, ast.Constant)]
    return {each.targets[0].id: each.value.value for each in numbers}


def with_trees(in_spec, out_spec=LEAF, names=("x",), leaves=1):
    """A program with these trees, all of whose leaves are one tensor."""
    tensor = {"arg": {"as_tensor": {"name": "t"}}}
    signature = {"in_spec": torch_spec(in_spec), "out_spec": torch_spec(out_spec)}
    module = {
        "graph": {"tensor_values": {"t": {"dtype": 7, "sizes": [{"as_int": 2}]}}},
        "signature": {
            "input_specs": [{"user_input": tensor}] * leaves,
            "output_specs": [{"user_output": tensor}],
        },
        "module_call_graph": [{"fqn": "", "signature": signature | {"forward_arg_names": names}}],
    }
    return pt2(model={"graph_module": module})


def test_a_whole_script(script):
    assert script(everything()) == (
        "import torch\n"
        "\n"
        "# The sizes have to meet 2 <= A <= 64, 8 <= B, 3 <= C <= 9, B % 4 == 0\n"
        "A = 2  # x, axis 0\n"
        "B = 8  # x, axis 1\n"
        "C = 3  # steps\n"
        "\n"
        'model = torch.export.load("model.pt2").module()\n'
        "\n"
        "x = torch.rand(A, B)\n"
        'extras = {"labels": torch.zeros(A, B + 1, dtype=torch.int64), "weight": None}\n'
        "steps = C\n"
        'mode = "sum"\n'
        'limit = float("inf")\n'
        "result = model(x, extras, steps, mode=mode, limit=limit)\n"
        "\n"
        'assert result["score"].shape == (A, B // 4)\n'
        'assert result["hits"].ndim == 2\n'
        'assert result["hits"].shape[1] == 1\n'
        'print("The call works.")\n'
    )


@pytest.mark.parametrize(
    ("ranges", "guards", "smallest", "largest"),
    [
        ({"s1": (1, 5), "s2": (0, None)}, [], (1, 2), (5, 16)),
        ({"s2": (2, 103)}, MULTIPLE_OF_FOUR, (2, 8), (16, 100)),
        ({}, ["L['x'].size()[1] >= 5000"], (2, 5000), (16, 10000)),
        ({}, ["L['x'].size()[0] + L['x'].size()[1] <= 100"], (2, 2), (98, 2)),
        ({}, ["L['x'].size()[0] * L['x'].size()[1] == 35"], (5, 7), (7, 5)),
    ],
)
def test_the_ends_meet_the_guards(script, ranges, guards, smallest, largest):
    model = program(x="float32[s1, s2]", ranges=ranges, guards=guards)

    found = [sizes_in(script(model, "--sizes", end)) for end in ("smallest", "largest")]

    assert [(each["A"], each["B"]) for each in found] == [smallest, largest]


def test_a_guard_that_cannot_be_read_is_named(script):
    text = script(program(x="float32[s1]", guards=["L['x'].stride()[0] == 1"]))

    assert "# Not taken into account: L['x'].stride()[0] == 1\n" in text


def test_alike_layers_are_written_once(script):
    layers = [{"k": "float32[s0, 8]", "v": "float32[s0, 8]"}] * 32

    text = script(program(cache=layers, gives=layers))

    assert '[{"k": torch.rand(A, 8), "v": torch.rand(A, 8)} for _ in range(32)]' in text
    assert "for leaf in tree_leaves(result):\n    assert leaf.shape == (A, 8)\n" in text


def test_an_argument_hides_nothing_that_the_script_uses(script):
    text = script(program(torch="float32[s1]", A="float32[2]", model="float32[2]"))

    assert "result = model(torch_, A_, model_)" in text


def test_a_class_of_the_project_is_built_by_its_constructor(script, write):
    write("demo_types.py", (CORPUS / "demo_types.py").read_bytes())

    text = script((CORPUS / "pt2/namedtuple.pt2").read_bytes())

    assert "p = demo_types.Point(x=torch.rand(2, 3), y=torch.rand(2, 3))" in text
    assert "assert result.start.shape == (2, 3)" in text


def test_a_cache_is_built_without_its_constructor(treespec):
    text = treespec("example", CORPUS / "hf_dynamo").out

    assert 'restore(\n    "transformers.cache_utils:DynamicCache",\n    layers=[' in text


def test_executorch_takes_a_flat_list_and_gives_mutated_inputs_first(treespec):
    text = treespec("example", PTE / "mut.pte").out

    assert "args = [torch.rand(2), torch.rand(5)]\nresult = model.execute(args)" in text
    assert "assert result[1].shape == (5,)" in text


def test_inputs_are_made_on_their_device(treespec):
    assert 'device="cuda:0"' in treespec("example", ROOT / "tests/data/odd/cuda_all.pt2").out


def hostile_models(text):
    tagged = {"_t": "obj", "p": f"{text}:{text}", "s": {text: {"_t": "tensor", "i": 0}}}
    factory = {"default_factory_module": text, "default_factory_name": text, "dict_context": [text]}
    trees = [
        dict_of({text: LEAF}),
        node(text, json.dumps([[text], [text + "2"]]), LEAF),
        node(f"transformers.{text}:{text}", json.dumps(tagged), LEAF),
        node("a:B", json.dumps(tagged | {"_t": "map", "v": tagged["s"], "s": {}}), LEAF),
        node("collections.namedtuple", text, LEAF),
        node("collections.defaultdict", factory, LEAF),
    ]
    yield from (with_trees(call(tree), tree, [text]) for tree in trees)
    yield with_trees(call(**{text: LEAF}), names=[text])
    size = f"Symbol({text!r})"
    yield program(x=f"float32[{size}]", y=text, gives="float32[evil(s1)]", guards=[text])


@pytest.mark.parametrize(
    "text", ["evil()", "a\nevil()", '"+evil()+"', "'''\revil()#\\", "x=evil(),y", "\u2028evil\0"]
)
def test_text_from_the_file_never_becomes_code(script, text):
    for model in hostile_models(text):
        tokens = tokenize.generate_tokens(io.StringIO(script(model)).readline)

        assert "evil" not in [token.string for token in tokens if token.type == tokenize.NAME]


def test_a_class_that_only_the_file_names_is_neither_imported_nor_called(script):
    tree = node("subprocess.run", json.dumps([["args"], []]), LEAF)

    code = ast.parse(script(with_trees(call(tree), tree)))

    assert "subprocess" not in {getattr(each, "id", "") for each in ast.walk(code)}
    assert "subprocess" not in {each.name for each in ast.walk(code) if isinstance(each, ast.alias)}


@pytest.mark.parametrize("name", ["class", "__debug__", "a-b", "ﬁ"])
def test_a_keyword_that_is_no_name_is_passed_in_a_dict(script, name):
    text = script(with_trees(call(**{name: LEAF}), names=[name]))

    assert f'result = model(**{{"{name}": arg0}})' in text


def nested(depth):
    tree = LEAF
    for _ in range(depth):
        tree = tuple_of(tree)
    return with_trees(call(tree))


@pytest.mark.parametrize(
    ("content", "flags", "reason"),
    [
        (GOLDEN.read_bytes(), [], "a stored signature cannot be loaded"),
        ((CORPUS / "litdata/nested/index.json").read_bytes(), [], "no program that takes a call"),
        ((CORPUS / "other/turbine.mlir").read_bytes(), [], "it is no .pt2"),
        (everything(), ["--program", "other"], "no program named 'other'; it has forward"),
        (program(x="float32[s1]", guards=["L['x'].size()[0] < 0"]), [], "no sizes were found"),
        (nested(220), [], "nested too deeply"),
    ],
    ids=["signature", "data set", "mlir", "program", "guards", "depth"],
)
def test_it_says_why_there_is_no_example(treespec, write, content, flags, reason):
    outcome = treespec("example", write("file", content), *flags)

    assert (outcome.status, outcome.out) == (2, "")
    assert reason in outcome.err
