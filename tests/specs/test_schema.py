"""The schemas stand alone, and the checker's verdict on shape is that of plain jsonschema."""

import copy
import json
import random
from collections import OrderedDict, defaultdict, deque, namedtuple

import pytest
from jsonschema import Draft202012Validator

import treespec_core as pytree
from tests.building import CORPUS, LEAF, ROOT, analyses
from treespec_core._internal import BUILT_IN_NAMES
from treespec_lsp import Config, SettingsError
from treespec_lsp.files.bundled import load_schema
from treespec_lsp.rules.catalog import RULES
from treespec_lsp.settings import as_config

Pair = namedtuple("Pair", "left right")

VALUES = [None, True, 1, 1.0, -1, 2.5, "", "null", "[]", [], [[]], ["a"], [LEAF], {}, LEAF]
VALUES += [
    "builtins.dict",
    "builtins.NoneType",
    "collections.deque",
    "collections.namedtuple",
    "x.Y",
]


def originals(dialect):
    if dialect == "torch":
        names = ["call_args_kwargs", "defaultdict_list", "deque", "namedtuple", "dataclass", "size"]
        return [json.loads((CORPUS / f"bare/{name}.json").read_text()) for name in names]
    trees = [
        {"a": (1, None), 2: [deque([1], maxlen=3)]},
        [Pair(1, OrderedDict(z=1)), defaultdict(list, k=1)],
    ]
    specs = [pytree.tree_structure(tree, none_is_leaf=False) for tree in trees]
    return [json.loads(pytree.treespec_dumps(spec)) for spec in specs]


def mutate(document, chance):
    containers, pending = [], [document]
    while pending:
        if (value := pending.pop()) and isinstance(value, list | dict):
            containers.append(value)
            pending += value.values() if isinstance(value, dict) else value
    target = chance.choice(containers)
    key = chance.choice(list(target) if isinstance(target, dict) else range(len(target)))
    value, action = copy.deepcopy(chance.choice(VALUES)), chance.random()
    if action < 0.2:
        del target[key]
    elif action < 0.8:
        target[key] = value
    elif isinstance(target, list):
        target.append(value)
    else:
        target[f"{key}s"] = target.pop(key) if action < 0.9 else value


def has_shape_fault(analysis):
    """Whether we report a fault of a kind that a schema can express: not one inside a string,
    nor one that takes counting or comparing."""
    (spec,) = analysis.specs
    rules = {each.rule for each in analysis.diagnostics}
    return bool(rules & {"schema-violation", "unknown-version"}) or any(
        node.arity
        if node.name == "builtins.NoneType" and node.stored is None
        else problem.code in ("shape", "encoding", "unhashable")
        for node in spec.notable_nodes
        if node.name in BUILT_IN_NAMES[spec.dialect] and not node.in_text
        for problem in node.problems
    )


@pytest.mark.parametrize("dialect", ["torch", "native"])
def test_our_verdict_is_that_of_plain_jsonschema(dialect):
    validator, chance = Draft202012Validator(load_schema(dialect)), random.Random(7)
    documents, verdicts = originals(dialect), []
    for _ in range(900):
        document = copy.deepcopy(chance.choice(documents))
        for _ in range(chance.choice([1, 1, 2])):
            mutate(document, chance)
        (analysis,) = analyses(json.dumps(document))
        verdicts.append(validator.is_valid(document))

        assert has_shape_fault(analysis) != verdicts[-1], json.dumps(document)
        assert verdicts[-1] or analysis.diagnostics
    assert 50 < sum(verdicts) < 850


@pytest.mark.parametrize("path", sorted((ROOT / "schemas").glob("*.json")), ids=lambda p: p.name)
def test_each_schema_is_valid_and_described(path):
    schema = json.loads(path.read_text())

    Draft202012Validator.check_schema(schema)
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert schema["description"]


def test_the_torch_schema_accepts_what_torch_wrote():
    validator = Draft202012Validator(load_schema("torch"))
    paths = sorted((CORPUS / "bare").iterdir())

    assert [
        path.name for path in paths if not validator.is_valid(json.loads(path.read_text()))
    ] == []
    assert len(paths) > 30


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"known-types": ["a.*"], "source-roots": ["src"], "exclude": ["old/"]},
        {"python": ".venv", "snapshot": "types.json", "rules": {"duplicate-key": "off"}},
        {"known-types": "a.*"},
        {"exclude": [1]},
        {"python": 3},
        {"rules": {"duplicate-keys": "off"}},
        {"rules": {"duplicate-key": "info"}},
        {"rules": ["duplicate-key"]},
        {"known": []},
    ],
    ids=str,
)
def test_the_settings_schema_agrees_with_the_reader(table):
    try:
        is_accepted = isinstance(as_config(table), Config)
    except SettingsError:
        is_accepted = False

    assert Draft202012Validator(load_schema("settings")).is_valid(table) == is_accepted


def test_the_settings_schema_lists_every_rule():
    assert load_schema("settings")["properties"]["rules"]["propertyNames"]["enum"] == list(RULES)
