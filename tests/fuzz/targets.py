"""What is fuzzed: each reader that we wrote, with sound inputs to start from.

A target may reject its input in the documented way, and must do nothing else.
"""

import contextlib
import json
from typing import NamedTuple

from tests.building import CORPUS, LEAF, analyses, call, native_spec, node, torch_spec
from treespec_core import treespec_dumps, treespec_loads, treespec_pprint
from treespec_lsp.contract.compare import compare_contracts
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import caption
from treespec_lsp.diagnostics import details_of
from treespec_lsp.logs.reading import LogError, compare_log, log_document
from treespec_lsp.specs.formatting import FormatError, format_spec
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import read_json
from treespec_lsp.text.lines import Span


class Target(NamedTuple):
    run: object
    seeds: list


def json_positions(data):
    text = data.decode("utf-8", "replace")
    root, errors, _ = read_json(text)
    try:
        expected = json.loads(text)
    except RecursionError:
        return
    except ValueError:
        assert errors
    else:
        assert not errors
        assert json.dumps(root.data) == json.dumps(expected)
    assert all(0 <= error.span.start <= error.span.end <= len(text) for error in errors)
    pending = [root] if root else []
    while pending:
        value = pending.pop()
        assert all(value.start < item.start <= item.end <= value.end for item in value.items)
        pending += value.items
        if not errors:
            assert json.dumps(json.loads(text[value.start : value.end])) == json.dumps(value.data)
        if isinstance(value.data, str) and not errors:
            literal = value.literal(Embedding(text))
            for offset, character in enumerate(value.data[:64]):
                raw = text[slice(*literal.to_file(Span(offset, offset + 1)))]
                assert json.loads(f'"{raw}"') == character


def file_named(path):
    def run(data):
        for analysis in analyses(data, path):
            text = analysis.document.text
            for diagnostic in analysis.diagnostics:
                details = details_of(diagnostic)
                for start, end in [details.span, *(edit.span for edit in details.edits)]:
                    assert 0 <= start <= end <= len(text)
            for spec in analysis.specs:
                use(spec, text, is_faultless=not analysis.diagnostics)

    return run


def use(spec, text, is_faultless):
    if not spec.has_tree:
        assert not is_faultless
        return
    assert treespec_pprint(spec.tree)
    assert (
        len([caption(spec.contract.leaf(n)) for n, _ in enumerate(leaf_rows(spec.contract))])
        == spec.tree.num_leaves
    )
    if not isinstance(spec, LocatedSpec):
        assert not compare_contracts([spec.contract], [spec.contract]).changes
        return
    for offset in range(0, len(text), 1 + len(text) // 8):
        assert spec.node_at(offset) in (None, *range(len(spec.nodes)))
    if is_faultless:
        assert repr(treespec_loads(spec.embedding.text, resolve=False))
        assert not compare_contracts([spec.contract], [spec.contract]).changes
        for dialect in ("native", "torch"):
            with contextlib.suppress(TypeError, ValueError):
                treespec_dumps(spec.tree, dialect=dialect)
    with contextlib.suppress(FormatError):
        assert not read_json(format_spec(spec)).errors


def pasted_error(data):
    if document := log_document("log", data.decode("utf-8", "replace")):
        for spec in locate_specs(document):
            use(spec, "", is_faultless=True)
    with contextlib.suppress(LogError):
        assert all(
            change.message for change in compare_log(data.decode("utf-8", "replace")).changes
        )


def corpus(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(CORPUS.glob(pattern))]


_SPEC = torch_spec(call(LEAF, mask=LEAF))
_ESCAPED = _SPEC.replace("\\", "\\\\").replace('"', '\\"')
_NATIVE = [
    native_spec(node("m.Point", {"fields": ["x"], "meta": {"u": {"_t": "size", "v": [1]}}}, LEAF)),
    native_spec(node("collections.namedtuple", {"fields": ["x"], "name": "m:P"}, LEAF)),
    native_spec(node("collections.defaultdict", {"default_factory": None, "keys": [1]}, LEAF)),
]
_PRINTED = """TreeSpec(tuple, None, [TreeSpec(tuple, None, [*,
    TreeSpec({}, {}, [*])]),
  TreeSpec(dict, [], [])])"""
_LOGS = [
    f"Trying to flatten user inputs: {_PRINTED.format('dict', ['a'])} but actually got "
    + _PRINTED.format(name, context)
    for name, context in [
        ("namedtuple", "<class 'm.P'>"),
        ("defaultdict", "[<class 'list'>, [(1, 2)]]"),
        ("Batch", "[['a'], []]"),
    ]
] + [
    "PyTreeDef({'a': (*,), 2: [None, CustomNode(OrderedDict[('z',)], [*])]}) vs PyTreeDef({'a': "
    "CustomNode(namedtuple[P], [*]), 2: CustomNode(defaultdict[(<class 'list'>, ('q',))], [*])})"
]
_WRAPPER = (
    f'inputs_info_[0].name = "a";\nin_spec_ = R"({_SPEC[:90]})"\n R"x({_SPEC[90:]})x";\n'
    f'out_spec_ = "{_ESCAPED[:-2]}\\175\\x5d";'
)
_BARE = corpus("bare/[cn]*", "bare/d[aei][tfqc]*", "bare/hf_e*") + [
    each.encode() for each in _NATIVE
]

TARGETS = {
    "json": Target(json_positions, [*_BARE, rb'{"a": ["\ud83d\ude00\n\u00e9", -1.5e3, {}]}']),
    "spec": Target(file_named("spec.treespec"), _BARE),
    "container": Target(
        file_named("index.json"),
        corpus("litdata/*/index.json", "hf_dynamo/export.json")
        + [analyses(data, "m.pt2")[0].document.text.encode() for data in corpus("pt2/named*")],
    ),
    "cpp": Target(file_named("wrapper.cpp"), [_WRAPPER.encode()]),
    "mlir": Target(file_named("model.mlir"), corpus("other/*.mlir")),
    "pte": Target(file_named("model.pte"), corpus("other/*.pte")),
    "pt2": Target(file_named("model.pt2"), corpus("pt2/named*")),
    "log": Target(pasted_error, [each.encode() for each in _LOGS]),
    "real-log": Target(pasted_error, corpus("../logs/*.log")),
    "jax-export": Target(file_named("model"), corpus("../jax/*.jax")),
    "orbax": Target(file_named("_METADATA"), corpus("../jax/orbax/*/_METADATA")),
}
