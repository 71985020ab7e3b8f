"""Each way of registering is found, and nothing else is."""

import pytest

from tests.registrations.patterns import NATIVE_NAMES, NOTEBOOK, PROJECT, TORCH_CALLS, TORCH_NAMES
from tests.registrations.workspace import TRANSFORMERS, known_types, reason
from treespec_lsp.rules.framework.type_wording import description


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    return known_types(tmp_path_factory.mktemp("patterns"), PROJECT + NOTEBOOK)


@pytest.mark.parametrize(("name", "module"), TORCH_NAMES.items())
def test_a_name_is_registered_by_its_import(types, name, module):
    info = types.lookup(name, "torch")
    assert (info.status, info.registration.module, info.registration.call, info.rivals) == (
        "registered",
        module,
        None,
        (),
    )


@pytest.mark.parametrize(("name", "call"), TORCH_CALLS.items())
def test_a_call_that_import_does_not_make_is_named(types, name, call):
    info = types.lookup(name, "torch")
    assert (info.status, info.registration.call) == ("conditional", call)


@pytest.mark.parametrize(("name", "home"), NATIVE_NAMES.items())
def test_the_engine_keeps_to_its_dialect_and_namespace(types, name, home):
    namespace, module = home
    info = types.lookup(name, "native", namespace)
    assert (info.status, info.registration.module) == ("registered", module)
    assert reason(types.lookup(name, "torch")) == "other-registry"
    assert reason(types.lookup(name, "native", "other")) == (
        "other-namespace" if namespace else None
    )


def test_nothing_is_invented(types):
    assert set(types.names("torch")) == {*TORCH_NAMES, *TORCH_CALLS, "__main__.Sample"}
    for namespace in ("", "space", "scoped"):
        visible = {name for name, (home, _) in NATIVE_NAMES.items() if home in ("", namespace)}
        assert set(types.names("native", namespace)) == visible


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop.WithJax", "other-registry"),
        ("shop.elsewhere.WithOptree", "other-registry"),
        ("shop.guarded.Nameless", "no-name"),
        ("guarded.Never", "class-not-registered"),
        ("shop.middle.Aloof", "class-not-registered"),
        ("shop.deep.leaves.BehindWall", "class-not-registered"),
        ("shop.aliases.Row", "other-name"),
        ("acme.Thing", "package-absent"),
        ("shop.Thing", "not-found"),
    ],
)
def test_an_unregistered_name_has_its_reason(types, name, expected):
    info = types.lookup(name, "torch")
    assert (info.status, reason(info)) == ("unregistered", expected)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("shop.Row", "left! right"),
        ("shop.Named", "first! second"),
        ("loop.Pair", "a! b"),
        ("loop.Triple", "a! b! c"),
    ],
)
def test_fields_include_inherited_ones(types, name, fields):
    found = types.lookup(name, "torch").cls.fields
    assert " ".join(field.name + "!" * field.required for field in found) == fields


def test_a_file_that_does_not_parse_leaves_the_answer_open(types):
    info = types.lookup("shop.Broken", "torch")
    assert (info.status, info.condition.path.name) == ("conditional", "broken.py")


def test_the_names_of_jax_export_are_a_registry_of_their_own(types):
    assert types.names("jax-export") == ["shop.WithJax"]
    assert types.lookup("shop.WithJax", "jax-export").registration.module == "shop.elsewhere"
    assert reason(types.lookup("shop.Row", "jax-export")) == "other-registry"


def test_a_notebook_counts_by_cell(types):
    info = types.lookup("__main__.Sample", "torch")
    assert description(info) == "Registered by running a notebook (explore.ipynb:cell 4:5)."


def test_places_mark_the_class_and_the_outermost_call(types):
    def marked(place):
        line = place.path.read_text().splitlines()[place.start.line - 1]
        return line[place.start.column - 1 : place.end.column - 1]

    info = types.lookup("old@3", "torch")
    assert (marked(info.registration.place), marked(info.cls.place)) == ("versioned", "Old")


REGISTER = "pytree.register_pytree_node"


@pytest.mark.parametrize(
    ("files", "name", "status"),
    [
        pytest.param(
            f"#- tools/run.py\n$TORCH\nclass A: ...\n"
            f"{REGISTER}(A, *F, serialized_type_name=f'{{A.__module__}}.A')\n",
            name,
            status,
            id=f"a script as {name}",
        )
        for name, status in [
            ("run.A", "registered"),
            ("tools.run.A", "registered"),
            ("__main__.A", "conditional"),
            ("other.A", "unregistered"),
        ]
    ]
    + [
        pytest.param(
            f"#- tools/names.py\nNAME = 'x.A'\n#- tools/run.py\n$TORCH\nfrom names import NAME\n"
            f"class A: ...\n{REGISTER}(A, *F, serialized_type_name=NAME)\n",
            "x.A",
            "registered",
            id="a script's neighbour",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\nimport os\nclass A: ...\nname = 'new.A' if os.name else 'old.A'\n"
            f"{REGISTER}(A, *F, serialized_type_name=name)\n",
            "old.A",
            "registered",
            id="either branch",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\nimport os\nclass A: ...\n"
            f"{REGISTER}(A, *F, serialized_type_name=os.environ['X'] + '.A')\n",
            "x.A",
            "conditional",
            id="a computed name",
        ),
        pytest.param(
            f"#- base.py\nclass Base: ...\n#- sub.py\nfrom base import Base\nclass A(Base): ...\n"
            f"#- a.py\n$TORCH\nimport sub\nfrom base import Base\nfor c in Base.__subclasses__():\n"
            f"    {REGISTER}(c, *F, serialized_type_name=c.__module__ + '.' + c.__name__)\n",
            "sub.A",
            "conditional",
            id="a loop over subclasses",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\nclass A: ...\ndef add(cls):\n"
            f"    {REGISTER}(cls, *F, serialized_type_name='x.' + cls.__name__)\n"
            "#- b.py\nfrom a import add, A\ndef main():\n    add(A)\n"
            "#- c.py\nimport b\nb.main()\n",
            "x.A",
            "registered",
            id="a call from a third file",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\nclass A: ...\ndef setup(export=False):\n    if export:\n"
            f"        {REGISTER}(A, *F, serialized_type_name='x.A')\nsetup()\n",
            "x.A",
            "conditional",
            id="a flag that is off",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\ndef setup():\n    for name in {[f'T{n}' for n in range(900)]}:\n"
            f"        {REGISTER}(type(name, (), {{}}), *F, serialized_type_name=f'x.{{name}}')\n",
            "x.T899",
            "conditional",
            id="a long table",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\ndef add(cls, **options):\n    {REGISTER}(cls, *F, **options)\n"
            "#- b.py\nimport a\nclass A: ...\na.add(A, serialized_type_name='quite.unlike')\n",
            "quite.unlike",
            "registered",
            id="a helper that passes its keywords on",
        ),
        pytest.param(
            "#- a.py\n$TORCH\nif typing.TYPE_CHECKING:\n    from b import B\nclass A:\n"
            "    def __init_subclass__(cls):\n"
            f"        {REGISTER}(cls, *F, serialized_type_name=cls.__name__)\n"
            "#- b.py\nfrom a import A\nclass B(A): ...\n",
            "B",
            "registered",
            id="a cycle for the type checker",
        ),
        pytest.param(
            "".join(
                f"#- m{n:03}.py\n$TORCH\nimport m{n + 1:03}\nclass A: ...\n"
                f"{REGISTER}(A, *F, serialized_type_name='x.A{n}')\n"
                for n in range(200)
            ),
            "x.A150",
            "registered",
            id="a long chain of imports",
        ),
        pytest.param(
            "#- a.py\n$TORCH\nclass A: ...\nfor c in filter(callable, globals().values()):\n"
            f"    {REGISTER}(c, *F, serialized_type_name='a.' + c.__name__)\n",
            "a.A",
            "conditional",
            id="a loop over a module's members",
        ),
        pytest.param(
            "#- a.py\ndef register_pytree_node(cls, **options): ...\nclass A: ...\n"
            "register_pytree_node(A, serialized_type_name='x.A')\n",
            "x.A",
            "unregistered",
            id="a function of the same name",
        ),
        pytest.param(
            "#- a.py\nfrom torch.utils._pytree import *\nclass A: ...\n"
            "register_pytree_node(A, None, None, serialized_type_name='x.A')\n",
            "x.A",
            "registered",
            id="a star import",
        ),
        pytest.param(
            "#- a.py\nfrom transformers.utils import ModelOutput\nclass A(ModelOutput): ...\n",
            "a.A",
            "registered",
            id="an output of an absent library",
        ),
        pytest.param(
            TRANSFORMERS + "#- a.py\nfrom transformers.integrations import executorch\n"
            "executorch.register_dynamic_cache_export_support()\n",
            "transformers.cache_utils.DynamicCache",
            "registered",
            id="the workspace makes a library's call",
        ),
        pytest.param(
            TRANSFORMERS + "#- a.py\nfrom transformers import StaticCache\n"
            "from transformers.exporters.exporter_dynamo import register_pytree_node\n"
            "register_pytree_node(StaticCache)\n",
            "transformers.cache_utils:StaticCache",
            "registered",
            id="the workspace registers a cache",
        ),
        pytest.param(
            f"#- $SITE/acme/__init__.py\nfrom ._impl import node\n#- $SITE/acme/_impl.py\n$TORCH\n"
            "def node(name):\n"
            f"    return lambda cls: {REGISTER}(cls, *F, serialized_type_name=name)\n"
            "#- a.py\nimport acme\n@acme.node('quite.unlike')\nclass A: ...\n",
            "quite.unlike",
            "registered",
            id="an installed decorator",
        ),
        pytest.param(
            "#- $SITE/acme/__init__.py\nfrom . import glue\n#- $SITE/acme/data.py\nclass A: ...\n"
            f"#- $SITE/acme/glue.py\n$TORCH\nfrom .data import A\n"
            f"{REGISTER}(A, *F, serialized_type_name='acme.A')\n",
            "acme.A",
            "registered",
            id="elsewhere in an installed package",
        ),
        pytest.param(
            f"#- a.py\n$TORCH\nfrom b import B\nclass A(B): ...\ndef f(x): return f(x + x)\n"
            "text = 'ab'\nfor i in range(99): text += text\nwhile True: f('a')\n"
            f"deep = {'[' * 150}{']' * 150}\nlong = 1{' + 1' * 900}\n"
            f"{REGISTER}(A, *F, serialized_type_name='x.A')\n"
            "#- b.py\nfrom a import A\nclass B(A): ...\n",
            "x.A",
            "registered",
            id="cycles and endless work",
        ),
    ],
)
def test_status(tmp_path, files, name, status):
    assert known_types(tmp_path, files).lookup(name, "torch").status == status


DATACLASS = "@dataclasses.dataclass\nclass "


@pytest.mark.parametrize(
    ("source", "fields"),
    [
        (f"from typing import ClassVar as CV\n{DATACLASS}A:\n  c: CV[int]\n  x: int", ["x"]),
        (f"{DATACLASS}A:\n  __x: int", ["_A__x"]),
        (f"{DATACLASS}A:\n  x: int\n  if enum.x:\n    y: int", None),
        (
            "if enum.x:\n  class A(typing.NamedTuple):\n    x: int\n"
            "else:\n  class A(typing.NamedTuple):\n    y: int",
            None,
        ),
        (
            f"{DATACLASS}B:\n  x: int\n{DATACLASS}C:\n  y: int\n"
            f"{DATACLASS}A(B if enum.x else C): ...",
            None,
        ),
    ],
)
def test_fields_are_pythons_own_or_unknown(tmp_path, source, fields):
    call = "pytree.register_dataclass(A, serialized_type_name='x.A')"
    cls = known_types(tmp_path, f"#- a.py\n$TORCH\n{source}\n{call}\n").lookup("x.A", "torch").cls
    assert (cls.fields and [field.name for field in cls.fields]) == fields
