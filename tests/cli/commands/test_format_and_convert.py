import json
import shutil

import pytest

import treespec_core as pytree
from tests.building import CORPUS, LEAF, dict_of, native_spec, node, torch_spec

BARE = sorted((CORPUS / "bare").iterdir())


def test_formatting_keeps_meaning_is_idempotent_and_compact_undoes_it(treespec, tmp_path):
    shutil.copytree(CORPUS / "bare", tmp_path, dirs_exist_ok=True)
    shutil.copytree(CORPUS / "litdata/nested", tmp_path, dirs_exist_ok=True)

    assert treespec("format", "--check").status == 1
    assert treespec("format", "--check", "--compact").status == 0
    assert treespec("format").status == 0
    assert treespec("format", "--check").status == 0
    for original in BARE:
        text = (tmp_path / original.name).read_text()
        assert json.loads(text) == json.loads(original.read_text())
        assert text.count(json.dumps(LEAF)) == text.count('"type": null')
    assert treespec("format", "--compact").status == 0
    for original in [*BARE, CORPUS / "litdata/nested/index.json"]:
        assert (tmp_path / original.name).read_bytes() == original.read_bytes()


def test_the_layout(treespec):
    assert treespec("format", "-", stdin=torch_spec(dict_of(a=LEAF, b=dict_of()))).out == (
        '[1, {"type": "builtins.dict", "context": "[\\"a\\", \\"b\\"]", "children_spec": [\n'
        '  {"type": null, "context": null, "children_spec": []},\n'
        '  {"type": "builtins.dict", "context": "[]", "children_spec": []}\n'
        "]}]\n"
    )


@pytest.mark.parametrize("dialect", ["native", "torch"])
def test_compact_gives_the_producers_bytes_however_the_file_was_saved(treespec, write, dialect):
    tree = {"z": [0], "é": ()}
    for _ in range(998):
        tree = [tree]
    text = pytree.treespec_dumps(pytree.tree_structure(tree), dialect=dialect)
    path = write("s.json", text.replace("{", "{\r\n").encode("utf-16"))

    treespec("format")
    saved = path.read_bytes().decode("utf-16")
    treespec("format", "--compact")

    assert saved.count("\n") == saved.count("\r\n") > 1000
    assert path.read_bytes() == text.encode()


def test_unknown_keys_and_the_order_inside_a_context_are_kept(treespec):
    extra = torch_spec({**LEAF, "note": [1]})
    ordered = native_spec(node("x.Y", {"b": 1, "a": 2}))

    assert '"note": [1]' in treespec("format", "-", stdin=extra).out
    assert '{"b": 1, "a": 2}' in treespec("format", "-", "--compact", stdin=ordered).out


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (torch_spec(LEAF).replace("{", '{"children_spec": [1], '), "a key twice"),
        (native_spec(node("x.Y", 1.5)).replace("1.5", "1e400"), "too large"),
        (torch_spec(dict_of(a=LEAF))[:-1], "invalid JSON"),
        (torch_spec({"type": None, "children_spec": []}), "shape of a treespec"),
        ((CORPUS / "litdata/nested/index.json").read_text(), "only a file that is one spec"),
    ],
    ids=["twice", "large", "invalid", "shape", "container"],
)
def test_what_format_refuses_is_left_alone(treespec, write, content, said):
    path = write("file.json", content)

    outcome = treespec("format", path)

    assert (outcome.status, path.read_text()) == (2, content)
    assert said in outcome.err


REFUSED = {
    *("custom_json_context", "dict_enum_keys", "dict_nonfinite_keys", "dict_stdlib_enum_key"),
    *("dict_tuple_keys", "immutable_dict", "immutable_list", "namedtuple", "size"),
}


@pytest.mark.parametrize("path", BARE, ids=lambda path: path.stem)
def test_convert_goes_there_and_back_or_refuses(treespec, path):
    there = treespec("convert", "--to", "native", path)

    assert there.status == (2 if path.stem in REFUSED else 0)
    if not there.status:
        back = treespec("convert", "--to", "torch", "-", stdin=there.out)
        if path.stem in ("custom_object_context", "custom_text_context"):
            assert (back.status, back.out) == (2, "")
            assert "only its registration with torch says" in back.err
        else:
            assert back.out == path.read_text() + "\n"


LIKE_A_DATACLASS = {"fields": ["a"], "meta": {}}


@pytest.mark.parametrize("context", [LIKE_A_DATACLASS, json.dumps(LIKE_A_DATACLASS)])
def test_a_custom_context_is_not_taken_for_a_dataclass(treespec, context):
    spec = torch_spec(node("x.Y", context, LEAF))

    outcome = treespec("convert", "--to=native", "-", stdin=spec)

    assert (outcome.status, outcome.out) == (2, "")
    assert "another meaning" in outcome.err


def test_the_context_of_a_type_that_is_no_dataclass_is_not_rewritten_as_one(treespec, write):
    write(
        "x.py",
        "from torch.utils._pytree import register_pytree_node\n"
        "class Y: ...\n"
        "register_pytree_node(Y, lambda y: ([y.a], y.about), Y, serialized_type_name='x.Y')\n",
    )
    spec = native_spec(node("x.Y", LIKE_A_DATACLASS, LEAF))

    outcome = treespec("convert", "--to=torch", "-", stdin=spec)

    assert (outcome.status, outcome.out) == (2, "")
    assert "does not have the type as a dataclass" in outcome.err


def test_convert_names_the_path_that_it_refuses(treespec):
    native = pytree.treespec_dumps(pytree.tree_structure({"a": [None]}, none_is_leaf=False))

    assert "at ['a'][0]" in treespec("convert", "--to", "torch", "-", stdin=native).err
    assert "at ['shape']" in treespec("convert", "--to", "native", CORPUS / "bare/size.json").err


def test_convert_refuses_a_type_whose_own_codec_is_in_sight(treespec, tmp_path):
    shutil.copy(CORPUS / "demo_types.py", tmp_path)

    def there_and_back(name):
        there = treespec("convert", "--to=native", CORPUS / f"bare/{name}.json", "-o", "-")
        return treespec("convert", "--to=torch", "-", stdin=there.out)

    assert "demo.Scaled at the root" in there_and_back("custom_object_context").err
    assert there_and_back("dataclass").status == 0


def test_convert_extracts_one_spec_and_never_overwrites_its_container(treespec, write):
    model = write("m.pt2", (CORPUS / "pt2/namedtuple.pt2").read_bytes())
    extract = ("convert", "--to", "native", model, "--spec", "in_spec", "-o")

    assert "choose with --spec from in_spec, out_spec" in treespec(*extract[:4]).err
    assert treespec(*extract, "m.pt2").status == 2
    assert treespec(*extract, "absent/in.json").status == 2
    assert treespec(*extract, "in.json").status == 0
    assert treespec("show", "in.json").out == "TreeSpec(((demo.Point(x=*, y=*),), {}))\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.pt2", (CORPUS / "pt2/kwargs.pt2").read_bytes()),
        ("model.treespec", (CORPUS / "pt2/kwargs.pt2").read_bytes()),
        ("model.pt2", b"version https://git-lfs.github.com/spec/v1\n"),
        ("index.json", (CORPUS / "litdata/nested/index.json").read_bytes()),
        ("package.json", b"{}"),
        ("train.py", b"print(1)\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_convert_leaves_a_file_of_another_kind_as_it_is(treespec, write, name, content):
    path = write(name, content)

    outcome = treespec("convert", "--to=native", "-", "-o", name, stdin=torch_spec(LEAF))

    assert (outcome.status, path.read_bytes()) == (2, content)
    assert f"{name} exists and is not a single spec" in outcome.err


@pytest.mark.parametrize(
    ("name", "content"),
    [("made-by-mktemp", ""), ("old.json", native_spec(dict_of())), ("cut.treespec", "[1, ")],
)
def test_convert_replaces_an_empty_file_or_a_spec(treespec, write, name, content):
    path = write(name, content)

    outcome = treespec("convert", "--to=torch", "-", "-o", name, stdin=torch_spec(LEAF))

    assert (outcome.status, path.read_text()) == (0, torch_spec(LEAF))
