import pytest

from tests.building import (
    CASES,
    CORPUS,
    LEAF,
    call,
    dict_of,
    list_of,
    program_json,
    pt2,
    root_signature,
    torch_spec,
)

TORCH_ERROR = """\
INFO loading the model
ValueError: Trying to flatten user inputs with exported input tree spec:
TreeSpec(tuple, None, [TreeSpec(tuple, None, [*,
    TreeSpec(dict, ['a, [*', <Color.RED: 1>], [*,
      TreeSpec(list, None, [*])])]),
  TreeSpec(dict, [], [])])
but actually got inputs with tree spec of:
TreeSpec(tuple, None, [TreeSpec(tuple, None, [*,
    TreeSpec(dict, ['a, [*', <Color.RED: 1>], [*,
      TreeSpec(tuple, None, [*])])]),
  TreeSpec(dict, [], [])]).
Please check that the inputs have the same number and type of args and kwargs.
"""


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("02-*.old", "02-*.new", 1, "DynamicCache stores its context in another layout"),
        ("03-*.saved", "03-*.current", 1, "survey.Fix went from 2 to 3 fields"),
        ("05-*.by-value", "05-*.tagged", 1, "the key 10 became Band.LOW"),
        (
            "07-*.expected",
            "07-*.actual",
            1,
            "args[0] is a list holding the 3 expected arguments; unpack it with *",
        ),
        ("07-*.actual", "07-*.expected", 1, "args[0] should be one list holding the 3 arguments"),
        ("08-*.expected", "08-*.actual", 1, "leaves 0 and 1 trade places"),
        ("09-*.expected", "09-*.actual", 0, "1 -> 2  kwargs['scale']"),
        (
            "10-*.0.index",
            "10-*.1.index",
            1,
            "sample['tags']: expected list with 2 children, found 3",
        ),
        ("12-*", "12-*", 0, "the same"),
    ],
)
def test_public_cases(treespec, old, new, status, said):
    outcome = treespec("diff", *(next(CASES.glob(f"{name}.json")) for name in (old, new)))

    assert outcome.status == status
    assert said in outcome.out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (call(dict_of(ids=LEAF)), call(LEAF), "args[0]: expected a dict with the keys ['ids']"),
        (
            call(LEAF, a=LEAF),
            call(LEAF, dict_of(a=LEAF)),
            "args[1] is a dict holding the 1 expected",
        ),
        (call(LEAF, a=LEAF), call(LEAF), "the keyword argument 'a' is missing"),
        (call(LEAF), call(LEAF, a=LEAF), "kwargs['a']: unexpected keyword argument 'a'"),
        (call(LEAF), call(LEAF, LEAF), "expected 1 positional argument, found 2"),
        (list_of(), LEAF, "the root: expected list"),
    ],
)
def test_it_speaks_of_arguments(treespec, write, old, new, said):
    outcome = treespec("diff", write("old.json", torch_spec(old)), "-", stdin=torch_spec(new))

    assert outcome.status == 1
    assert said in outcome.out


def test_json(treespec):
    result = treespec(
        "diff", *sorted(CASES.glob("08-*"), reverse=True), "--output-format=json"
    ).json

    (change,) = result["changes"]
    assert "another order" in change.pop("message")
    assert change == {
        "spec": None,
        "key_path": "[0][0]",
        "label": "args[0]",
        "kind": "keys-reordered",
        "breaking": True,
    }
    assert result["moves"][0] == {
        "spec": None,
        "label": "args[0]['income']",
        "old_index": 0,
        "new_index": 1,
    }


@pytest.mark.parametrize("dialect", ["native", "torch"])
@pytest.mark.parametrize(
    "model", ["pt2/namedtuple.pt2", "pt2/dataclass.pt2", "hf_dynamo/model.pt2"]
)
def test_a_model_is_held_to_its_baseline(treespec, dialect, model):
    treespec("convert", CORPUS / model, "--to", dialect, "--spec", "in_spec", "-o", "in.treespec")
    treespec("format")

    assert treespec("diff", "in.treespec", CORPUS / model, "--spec", "in_spec").status == 0
    assert (
        treespec("diff", "in.treespec", CORPUS / "pt2/kwargs.pt2", "--spec", "in_spec").status == 1
    )
    assert "choose with --spec" in treespec("diff", "in.treespec", CORPUS / model).err


def test_specs_pair_by_name_across_kinds_of_file(treespec, write):
    assert treespec("diff", *sorted((CORPUS / "other").glob("executorch*"))).status == 0
    assert treespec("diff", *sorted((CORPUS / "hf_dynamo").iterdir())).status == 0

    one = write("one.pt2", pt2(model=program_json()))
    two = write("two.pt2", pt2(model=program_json(), decoder=program_json()))
    assert treespec("diff", one, two).status == 0
    assert "breaking: input of decoder: the new file has no" in treespec("diff", two, one).out


@pytest.mark.parametrize(("names", "status"), [(["pair", "x"], 1), (["input", "pair"], 0)])
def test_swapped_positional_names_break_and_a_new_name_does_not(treespec, write, names, status):
    program = program_json()
    root_signature(program)["forward_arg_names"][:2] = names

    outcome = treespec("diff", CORPUS / "pt2/kwargs.pt2", write("new.pt2", pt2(model=program)))

    assert outcome.status == status
    assert "positional argument 0 was 'x'" in outcome.out


def test_a_broken_file_is_never_called_the_same(treespec, write):
    path = write("s.json", torch_spec(list_of(LEAF))[:-3])

    assert treespec("diff", path, path).status == 2


@pytest.mark.parametrize(
    "log",
    [
        TORCH_ERROR,
        " ".join(TORCH_ERROR.split()),
        TORCH_ERROR.replace("\n", "\r\n"),
        TORCH_ERROR.replace("\n", "\\n"),
        TORCH_ERROR.replace("\n", "\n2026-01-05 10:00:01,250 [rank0]: "),
        TORCH_ERROR.replace("\n", "\x1b[0m\n\x1b[31mE   "),
    ],
)
def test_a_pasted_torch_error_is_answered_in_a_line(treespec, log):
    assert treespec("diff", "-", stdin=log) == (
        1,
        "breaking: args[1]['<Color.RED: 1>']: expected list, found tuple\n",
        "",
    )


def test_a_renamed_key_is_told_once(treespec, write):
    old, new = (write(f"{key}.json", torch_spec(dict_of({"a": LEAF, key: LEAF}))) for key in "bc")

    assert treespec("diff", old, new).out == "breaking: ['b']: the key 'b' became 'c'\n"


def test_a_real_mismatch_is_never_called_the_same(treespec):
    def log(first, second):
        specs = (f"TreeSpec(Box, {context}, [*])" for context in (first, second))
        return "Trying to flatten user inputs {} but actually got {}".format(*specs)

    assert "(1, 2)" in treespec("diff", "-", stdin=log((1, 2), [1, 2])).out
    assert "two classes have one name" in treespec("diff", "-", stdin=log(None, None)).err


def test_two_jax_structures(treespec, write):
    log = "step 3\nwant PyTreeDef({'a': (*,), 'b': None}), got PyTreeDef({'a': (*,), 'b': *}).\n"

    outcome = treespec("diff", write("train.log", log.encode("utf-16")))

    assert outcome.out == "breaking: ['b']: expected None, found a leaf\n"


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("nothing here", "found neither"),
        (TORCH_ERROR[:150], "on line 3: it is cut short"),
        (TORCH_ERROR[: TORCH_ERROR.index("but")], "ends before"),
        (f"PyTreeDef({'[' * 2000}", "deeper than 1,000"),
    ],
)
def test_a_log_that_cannot_be_read(treespec, log, said):
    outcome = treespec("diff", "-", stdin=log)

    assert outcome.status == 2
    assert said in outcome.err


def test_nothing_in_a_log_is_evaluated(treespec, tmp_path):
    log = TORCH_ERROR.replace("'a, [*'", "open('made', 'w')")

    assert treespec("diff", "-", stdin=log).status == 1
    assert not (tmp_path / "made").exists()
