import json
from collections.abc import Iterator
from itertools import count, islice

from treespec_core._internal import WireNode
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file
from treespec_lsp.rules.framework.records import Finding, Fix, Rule, SpecCheck, problems
from treespec_lsp.specs.spec import Site, Spec

RULE = Rule(
    name="child-count-mismatch",
    severity="error",
    summary="A node has more or fewer children than its context or its class allows.",
    message_pattern=r".*\bchild(ren)?\b.*",
    meaning="Keys and fields are matched with children by position. torch loads such a spec and "
    "fails only when it rebuilds the tree. A deque, LitData and early torch do not fail at all: "
    "they drop the surplus without a word.",
    triggers=[
        "The keys of a dict, or the fields of a class, are not one for each child.",
        "A deque has more children than its maxlen.",
        "A tagged context leaves a child without a place.",
    ],
    common_situations=[
        "A key or a child was edited in by hand without its partner.",
        "A namedtuple has gained or lost a field since the spec was saved.",
    ],
    solutions=["Give each child one key, in the same order, or write the file again."],
    prevention=["Change the Python value and dump it again, rather than editing the spec."],
    related=["invalid-context", "container-mismatch"],
    bad=spec_file("builtins.dict", '["image"]', 2),
    good=spec_file("builtins.dict", '["image", "label"]', 2),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, problem in problems(spec, "count"):
        for site in spec.sites(node, problem.at):
            yield Finding(RULE, site, problem.message, problem.hint, _add_keys(node, site))


def _add_keys(node: WireNode, site: Site) -> list[Fix]:
    """Give a dict a key for each child that has none. `site` is its list of keys."""
    if node.name not in ("builtins.dict", "collections.OrderedDict", "collections.defaultdict"):
        return []
    keys = node.value
    for step in site.steps[1:]:
        keys = keys[step]
    if len(keys) >= node.arity:
        return []
    taken = {key for key in keys if isinstance(key, str)}
    unused = (name for number in count(len(keys)) if (name := f"key_{number}") not in taken)
    added = list(islice(unused, node.arity - len(keys)))
    title = f"Add the key {added[0]!r}" if len(added) == 1 else f"Add {len(added):,} keys"
    text = ", " * bool(keys) + json.dumps(added)[1:-1]
    # The step to the first missing key leads into the list, also where that is JSON in a string.
    return [Fix(title, Site(site.node, (*site.steps, len(keys)), "tail"), text)]


CHECKS = [SpecCheck(check)]
