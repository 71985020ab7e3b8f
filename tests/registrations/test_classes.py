"""What is known of a class: its positional fields, its registered fields and its subclasses."""

import dataclasses

import pytest

from tests.registrations.workspace import known_types

HEAD = "from dataclasses import *\nfrom dataclasses import KW_ONLY as ONLY\nimport typing\n"
BASE = "@dataclass\nclass Base:\n    a: int\n    b: int = field(kw_only=True, default=0)\n"


@pytest.mark.parametrize(
    "definition",
    [
        "@dataclass\nclass C:\n    x: int  # TODO: make these kw_only\n    y: int",
        "@dataclass(kw_only=True)\nclass C:\n    x: int\n    y: int = field(kw_only=False)",
        "@dataclass\nclass C:\n    x: int\n    _: ONLY\n    y: int",
        "@dataclass\nclass C:\n    x: int = field(init=False)\n    y: typing.ClassVar\n    z: int",
        BASE + "@dataclass\nclass C(Base):\n    x: int",
        BASE + "@dataclass\nclass C(Base):\n    b: int\n    a: int = field(kw_only=True)",
        "C = make_dataclass('C', ['x', 'y'], kw_only=True)",
    ],
)
def test_positional_fields_are_those_of_python(tmp_path, definition):
    namespace = {}
    exec(HEAD + definition, namespace)
    fields = dataclasses.fields(namespace["C"])
    types = known_types(tmp_path, f"#- a.py\n{HEAD}{definition}\n")

    found = types.class_seen_from(tmp_path / "a.py", "C").positional_fields

    assert found == tuple(field.name for field in fields if field.init and not field.kw_only)


@pytest.mark.parametrize(
    "definition",
    [
        "@dataclass\nclass C:\n    x: InitVar[int]\n    y: int",
        "@dataclass(kw_only=input())\nclass C:\n    x: int",
    ],
)
def test_positional_fields_may_be_unknown(tmp_path, definition):
    types = known_types(tmp_path, f"#- a.py\n{HEAD}{definition}\n")
    assert types.class_seen_from(tmp_path / "a.py", "C").positional_fields is None


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ("", ("x", "y")),
        ("field_names=['y'], drop_field_names=['x']", ("y",)),
        ("drop_field_names=['y']", ("x",)),
        ("field_names=input()", None),
        ("**eval(input())", None),
    ],
)
def test_a_registration_has_the_fields_that_become_children(tmp_path, keywords, expected):
    text = "#- a.py\n$TORCH\ncsv_field_names = []\n@dataclasses.dataclass\nclass C:\n"
    text += f"    x: int\n    y: int\npytree.register_dataclass(C, {keywords})\n"
    types = known_types(tmp_path, text)
    [found] = types.registrations_of(types.class_seen_from(tmp_path / "a.py", "C")).found
    assert found.field_names == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("from serve import Base\nclass Sub(Base): ...", True),
        ("from serve import Base as Parent\nclass Sub(Parent): ...", True),
        (
            "import serve\nP = serve.Base\n#- c.py\nfrom b import P as Q\nclass Sub(Q[int]): ...",
            True,
        ),
        ("def make():\n    from serve import Base\n    class Sub(Base): ...", True),
        ("from serve import Base\n# class Sub(Base): ...\nclass Other: ...", False),
        ("class Base: ...\nclass Sub(Base): ...", False),
    ],
)
def test_subclasses_come_from_resolved_bases(tmp_path, other, expected):
    types = known_types(tmp_path, f"#- serve.py\nclass Base: ...\n#- b.py\n{other}\n")
    assert types.may_have_subclass(types.class_seen_from(tmp_path / "serve.py", "Base")) is expected


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        ("@dataclass\n    class C:", "dataclass"),
        ("class C(typing.NamedTuple):", "namedtuple"),
        ("class C(given):", "unknown"),
        ("@given\n    @dataclass\n    class C:", None),
    ],
)
def test_a_class_in_a_function(tmp_path, head, kind):
    text = "#- a.py\nimport typing\ndef main(given):\n    from dataclasses import dataclass\n"
    types, path = known_types(tmp_path, f"{text}    {head}\n        x: int\n"), tmp_path / "a.py"

    found = types.local_class(path, types.codebase.source(path).scopes.classes[0])

    assert (found and found.kind) == kind
    if kind in ("dataclass", "namedtuple"):
        assert (found.qualname, found.positional_fields) == ("main.<locals>.C", ("x",))
