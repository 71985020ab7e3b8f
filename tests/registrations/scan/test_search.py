"""A lookup reads only what its name can need, and still finds what reading everything finds."""

import ast
import re

import pytest

from tests.registrations.patterns import PROJECT, TORCH_CALLS, TORCH_NAMES
from tests.registrations.workspace import known_types, reason, torch_spec
from treespec_lsp import check
from treespec_lsp.registrations.scan import evidence, search

HEIRS = """
#- base.py
$TORCH
class Record:
    def __init_subclass__(cls):
        $REGISTER(cls, *F, $NAME=f"{cls.__module__}.{cls.__name__}")
""" + "".join(f"#- m{n}.py\nfrom base import Record\nclass Batch(Record): ...\n" for n in range(5))


def project(root, text):
    text = text.replace("$REGISTER", "pytree.register_pytree_node")
    return known_types(root, text.replace("$NAME", "serialized_type_name"))


@pytest.fixture
def parsed(monkeypatch):
    texts, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, **options: texts.append(text) or parse(text))
    return texts


def test_a_class_named_by_its_path_needs_only_its_module_and_its_bases(tmp_path, parsed):
    assert project(tmp_path, HEIRS).lookup("m3.Batch", "torch").registration.module == "m3"
    assert len(parsed) == 2


@pytest.mark.parametrize("name", ['"m3.Batch"', '"m3." + Batch.__name__', 'f"m{3}.Batch"'])
def test_a_rival_is_found_all_the_same(tmp_path, name):
    rival = f"#- old.py\n$TORCH\nclass Batch: ...\n$REGISTER(Batch, *F, $NAME={name})\n"
    info = project(tmp_path, HEIRS + rival).lookup("m3.Batch", "torch")
    assert [each.module for each in info.rivals] == ["old"]


def test_another_module_can_override_a_class_in_a_namespace(tmp_path):
    text = """
    #- a.py
    import treespec_core
    @treespec_core.dataclass
    class A: ...
    #- b.py
    import treespec_core
    from a import A
    treespec_core.register_generic(A, namespace="space")
    """
    assert project(tmp_path, text).lookup("a.A", "native", "space").registration.module == "b"


def test_only_the_full_index_says_unregistered(tmp_path, parsed):
    info = project(tmp_path, HEIRS + "#- shop.py\nclass Order: ...\n").lookup("shop.Order", "torch")
    assert (reason(info), len(parsed)) == ("class-not-registered", 7)


def test_a_literal_name_needs_only_the_files_that_spell_it(tmp_path, parsed):
    order = "class Order: ...\n$REGISTER(Order, *F, $NAME='shop.Order')\n"
    types = project(tmp_path, HEIRS.replace("class Record", order + "class Record"))
    assert (types.lookup("shop.Order", "torch").registration.module, len(parsed)) == ("base", 1)


def test_prose_and_mere_use_of_the_engine_select_no_file(tmp_path, parsed):
    text = """
    #- a.py
    import treespec_core  # No serialized_type_name here.
    HELP = "call register_dataclass(cls, serialized_type_name=...)"
    def double(tree): return treespec_core.tree_map(abs, tree)
    """
    assert (project(tmp_path, text).names("native"), parsed) == ([], [])


def test_among_very_many_subclasses_each_is_found_by_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_MOST_USERS", 4)
    types = project(tmp_path, HEIRS)
    assert types.names("torch") == []
    assert types.lookup("m3.Batch", "torch").status == "registered"


DECORATED = """
#- reg.py
$TORCH
def record(cls):
    $REGISTER(cls, *F, $NAME="v1." + cls.__name__)
    return cls
#- zdata.py
from reg import record
@record
class Batch: ...
"""


def many(count, name, text):
    return "".join(f"#- {name}{n}.py\n{text.replace('$N', str(n))}\n" for n in range(count))


USERS = many(201, "user", "from reg import record\n@record\nclass Item$N: ...")
NAMESAKES = many(300, "plain", "class Batch: ...")


def test_hundreds_of_other_files_change_no_verdict(tmp_path):
    info = project(tmp_path, DECORATED + USERS + NAMESAKES).lookup("v1.Batch", "torch")
    assert (info.status, info.registration.module) == ("registered", "zdata")


def test_hundreds_of_unrelated_files_hide_no_fault(tmp_path):
    info = project(tmp_path, DECORATED + NAMESAKES).lookup("v2.Batch", "torch")
    assert info.status == "unregistered"


WRAPPERS = "".join(
    f"#- w{n + 1}.py\nfrom w{n} import add{n}\ndef add{n + 1}(cls): add{n}(cls)\n" for n in range(7)
)
LIMITS = {
    "users of a helper": (
        DECORATED + USERS + "#- z.py\nimport reg\nreg.record(type('Ba' + 'g', (), {}))\n"
    ),
    "wrappers in a row": (
        "#- w0.py\n$TORCH\ndef add0(cls): $REGISTER(cls, *F, $NAME='v1.' + cls.__name__)\n"
        f"{WRAPPERS}#- z.py\nimport w7\nw7.add7(type('Ba' + 'g', (), {{}}))\n"
    ),
    "files that spell the class": many(45, "plain", "class Bag: ...\n" + "# padding\n" * 50),
    "steps of a statement": (
        f"#- z.py\n$TORCH\nN = {list(range(60))}\nfor a in N:\n for b in N:\n  for c in N:\n"
        "   if a + b + c == 177: $REGISTER(int, *F, $NAME='v1.Ba' + 'g')\n"
    ),
}


@pytest.mark.parametrize("files", LIMITS.values(), ids=LIMITS)
def test_a_search_that_hits_a_limit_gives_unknown(tmp_path, monkeypatch, files):
    monkeypatch.setattr(evidence, "_MOST_BYTES_OF_MENTIONS", 1_000)
    config = project(tmp_path, f"{files}#- a.json\n{torch_spec('v1.Bag', 'null')}\n").config
    [found] = check(tmp_path / "a.json", config=config).diagnostics
    assert (found.rule, found.severity) == ("unverified-type", "warning")


COMMENTS = (
    "# TODO: globals() sys.modules[ __path__ setattr( exec( vars() LazyModule PreTrainedModel\n"
    "# pytree.register_pytree_node(Lost, serialized_type_name='shop.Lost') import shop.Gone\n"
    "# __all__ = []\n"
)


def test_a_comment_changes_no_answer(tmp_path):
    def answers(folder, comment):
        files = re.sub(r"(?m)^#- .*\.py\n(?!.*coding)", lambda start: start[0] + comment, PROJECT)
        types = known_types(tmp_path / folder, files)
        names = [*TORCH_NAMES, *TORCH_CALLS, "shop.Lost", "shop.guarded.Nameless", "shop.Rwo"]
        found = [types.lookup(name, "torch") for name in names]
        missing = [types.resolve("shop.models", "Gone"), types.resolve("shop.models.gone", "X")]
        return [(info.status, reason(info)) for info in found], [each.kind for each in missing]

    assert answers("commented", COMMENTS) == answers("plain", "")


ONE_CLASS = "#- a.py\n$TORCH\nimport json, re\nclass FooBar: ...\n"
SPELLINGS = {
    "a constant two modules away": (
        "v1/thing",
        "registered",
        "#- n.py\nNAMES = {'a': 'v1/thing'}\n#- m.py\nfrom n import NAMES\nTABLE = dict(NAMES)\n"
        f"{ONE_CLASS}from m import TABLE\n$REGISTER(FooBar, *F, $NAME=TABLE['a'])\n",
    ),
    "the value of an enum": (
        "k.Two",
        "registered",
        f"{ONE_CLASS}class K(enum.Enum):\n  A = 'k.Two'\n$REGISTER(FooBar, *F, $NAME=K.A.value)\n",
    ),
    "a suffix, and the name in another file": (
        "FooBarNode",
        "registered",
        f"{ONE_CLASS}$REGISTER(FooBar, *F, $NAME=FooBar.__name__ + 'Node')\n"
        "#- other.py\nEXPECTED = 'FooBarNode'\n",
    ),
    "snake case": (
        "s.foo_bar",
        "conditional",
        f"{ONE_CLASS}$REGISTER(FooBar, *F, $NAME=re.sub('B', '_b', 's.FooBar').lower())\n",
    ),
    "a name that passes through unread code": (
        "js.other",
        "conditional",
        f"{ONE_CLASS}$REGISTER(FooBar, *F, $NAME=json.loads('\"js.other\"'))\n",
    ),
    "a range": (
        "r.02",
        "registered",
        f"{ONE_CLASS}for n in range(3): $REGISTER(type('T', (), {{}}), *F, $NAME=f'r.{{n:02d}}')\n",
    ),
    "a starred target": (
        "s.one",
        "registered",
        f"{ONE_CLASS}for *rest, n in [(FooBar, 1, 's.one')]: $REGISTER(rest[0], *F, $NAME=n)\n",
    ),
    "a table that another module fills": (
        "q.Item",
        "registered",
        "#- a.py\n$TORCH\nTABLE = {}\ndef mark(cls):\n  TABLE[cls.__name__] = cls\n  return cls\n"
        "def flush():\n  for n, c in TABLE.items(): $REGISTER(c, *F, $NAME='q.' + n)\n"
        "#- z.py\nfrom a import mark\n@mark\nclass Item: ...\n#- m.py\nimport z, a\na.flush()\n",
    ),
    "a list that nothing flushes": (
        "q.Item",
        "conditional",
        "#- a.py\n$TORCH\nWAITING = []\ndef mark(cls):\n  WAITING.append((cls, cls.__name__))\n"
        "def flush():\n  for c, n in WAITING: $REGISTER(c, *F, $NAME='q.' + n)\n"
        "#- z.py\nfrom a import mark\n@mark\nclass Item: ...\n",
    ),
    "four wrappers in a row": (
        "t.Item",
        "registered",
        "#- w0.py\n$TORCH\ndef add0(\ncls):\n  $REGISTER(cls, *F, $NAME='t.' + cls.__name__)\n"
        + "".join(
            f"#- w{n + 1}.py\nfrom w{n} import add{n}\ndef add{n + 1}(cls): add{n}(cls)\n"
            for n in range(3)
        )
        + "#- m.py\nclass Item: ...\n#- z.py\nimport m, w3\nw3.add3(m.Item)\n",
    ),
    "__post_init__": (
        "p.A",
        "registered",
        f"{ONE_CLASS}@dataclasses.dataclass\nclass A:\n"
        "  def __post_init__(self): $REGISTER(type(self), *F, $NAME='p.A')\nA()\n",
    ),
    "after a heavy call": (
        "x.Late",
        "conditional",
        f"{ONE_CLASS}def train(rows):\n  return [0 for a in rows for b in rows for c in rows]\n"
        "def main():\n  for loss in train(range(30)): pass\n"
        "  $REGISTER(FooBar, *F, $NAME='x.Late')\n",
    ),
}


@pytest.mark.parametrize(("name", "status", "files"), SPELLINGS.values(), ids=SPELLINGS)
def test_a_lookup_agrees_with_a_warm_index(tmp_path, name, status, files):
    cold, warm = project(tmp_path, files), project(tmp_path, files)
    warm.warm()
    assert cold.lookup(name, "torch") == warm.lookup(name, "torch")
    assert cold.lookup(name, "torch").status == status


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_importer_is_seen_however_its_lines_end(tmp_path, newline):
    types = project(tmp_path, "#- models.py\nclass Item: ...\nALL = [Item]\n")
    text = (
        "import torch\nimport os, \\\n  models\nfor cls in models.ALL:\n"
        "  torch.export.register_dataclass(cls, serialized_type_name='x.' + cls.__name__)\n"
    )
    (tmp_path / "glue.py").write_text(text, newline=newline)
    assert types.lookup("x.Item", "torch").registration.module == "glue"


@pytest.mark.parametrize(
    ("offer", "use"),
    [
        ("import treespec_core as trees", "from c import trees\n@trees.dataclass"),
        ("from treespec_core import *", "from c import (\n  dataclass as node,\n)\n@node"),
        ("from treespec_core import register_generic as add", "from c import *\n@add"),
    ],
)
def test_the_engine_is_followed_through_a_re_export(tmp_path, offer, use):
    types = project(tmp_path, f"#- c.py\n{offer}\n#- a.py\n{use}\nclass A: ...\n")
    assert types.names("native") == ["a.A"]
