from tests.building import CASES, CORPUS, LEAF, dict_of, torch_spec
from treespec_lsp.rules.catalog import RULES

MODEL = CORPUS / "pt2/namedtuple.pt2"


def test_show(treespec):
    assert treespec("show", MODEL) == (
        0,
        "in_spec (2 leaves)\nTreeSpec(((demo.Point(x=*, y=*),), {}))\n\n"
        "out_spec (3 leaves)\nTreeSpec(demo.Span(start=*, stop=*, step=*))\n",
        "",
    )


def test_leaves(treespec):
    assert treespec("show", "--leaves", CASES / "12-count-the-inputs.in.json").out.splitlines() == [
        "0  args[0]['left']",
        "1  args[0]['right'][0]",
        "2  args[0]['right'][1]",
        "3  kwargs['mask']",
    ]


def test_json(treespec):
    (spec,) = treespec("show", MODEL, "--spec", "in_spec", "--output-format", "json").json["specs"]

    assert spec.pop("leaves")[1] == {
        "index": 1,
        "key_path": "[0][0].y",
        "label": "p.y",
        "dtype": "float32",
        "shape": [2, 3],
        "encoding": None,
        "constant": None,
    }
    assert spec == {
        "path": str(MODEL),
        "member": "namedtuple/models/model.json",
        "name": "in_spec",
        "dialect": "torch",
        "num_leaves": 2,
        "pprint": "TreeSpec(((demo.Point(x=*, y=*),), {}))",
        "custom_types": ["demo.Point"],
    }


def test_a_broken_file_shows_what_it_can_and_says_so(treespec):
    status, out, err = treespec("show", "-", stdin=torch_spec(dict_of(a=LEAF))[:-3])

    assert (status, out) == (1, "TreeSpec({'a': *})\n")
    assert "error[invalid-json]" in err


def test_nothing_to_show(treespec):
    assert treespec("show", "-", stdin="{}").status == 2
    assert treespec("show", "-", "--spec", "in_spec", stdin=torch_spec(LEAF)).status == 2
    assert "it has in_spec, out_spec" in treespec("show", MODEL, "--spec", "input").err


def test_explain(treespec):
    listed = [line.split()[0] for line in treespec("explain").out.splitlines()]

    assert listed == list(RULES)
    assert "silently" in treespec("explain", "duplicate-key").out
    assert "did you mean 'duplicate-key'" in treespec("explain", "duplicate-keys").err
    assert set(treespec("explain", "duplicate-key", "--output-format=json").json) == {
        *("name", "severity", "summary", "message_pattern", "meaning", "triggers"),
        *("common_situations", "solutions", "example_fix", "prevention", "related_rules"),
    }
