import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from treespec_core._internal import (
    ENVELOPE_KEYS,
    NODE_KEYS,
    Dialect,
    count,
    describe_json,
    quote,
)
from treespec_lsp.formats.common.bare import starts_as_spec
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF
from treespec_lsp.rules.framework.records import (
    FileCheck,
    Finding,
    Fix,
    Rule,
    SpecTextCheck,
    report_obstacles,
)
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.schema import Violation, envelope_violations, node_violations
from treespec_lsp.specs.spec import Site

RULE = Rule(
    name="schema-violation",
    severity="error",
    summary="The JSON does not have the shape of a treespec.",
    message_pattern=r"an? (node|leaf|native treespec|treespec|torch treespec) .+|'\w+' is .+"
    r"|the treespec is encoded twice.*|this is no valid signature: .+",
    meaning="A torch treespec is `[1, NODE]`; a native one is an object with `namespace`, "
    "`none_is_leaf`, `root` and `version`. Every node has `type`, `context` and `children_spec`. "
    "The schemas in `schemas/` define both, and a loader fails on anything else.",
    triggers=[
        "A missing or misspelt key, or a value of the wrong JSON type.",
        "A leaf, which has a null `type`, with a context or with children.",
        "A node with no envelope around it, or a whole spec inside a JSON string.",
        "In a stored signature: an empty range, an unknown dtype, a size or guard that makes no "
        "sense, or a label in the wrong place.",
    ],
    common_situations=[
        "`children_specs`, the name of the attribute in Python, was used as the key.",
        "The text from `treespec_dumps` went through `json.dump` and was encoded twice.",
    ],
    solutions=[
        "Correct the marked key or value. `treespec check --fix` does it where that is safe."
    ],
    prevention=["Write the text from `treespec_dumps` to the file as it is."],
    related=["invalid-json", "unknown-version", "invalid-context"],
    bad={"spec.treespec": f"[1, {LEAF.replace('children_spec', 'children_specs')}]"},
    good={"spec.treespec": f"[1, {LEAF}]"},
)

_TYPE_WORDS = {
    "array": "an array",
    "boolean": "true or false",
    "null": "null",
    "string": "a string",
}


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    return report_obstacles(RULE, document, "invalid")


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    if not spec.is_known_version:
        return
    if spec.json.root is not None and not spec.envelope.is_valid:
        yield from _check_envelope(spec.json.root.data, spec.dialect)
    for index, stored in spec.reading.malformed if spec.reading else ():
        violations = node_violations(stored, spec.dialect)
        yield from _check_keys(index, stored, "a node", NODE_KEYS, violations, spec.dialect)
        yield from _check_node_values(index, stored, violations)


def _check_envelope(document: Any, dialect: Dialect) -> Iterator[Finding]:
    violations = envelope_violations(document, dialect)
    if dialect == "native":
        yield from _check_keys(
            None, document, "a native treespec", ENVELOPE_KEYS, violations, dialect
        )
        yield from (_wrong_type(None, document, each) for each in violations if each.at)
    elif isinstance(document, str) and starts_as_spec(document):
        yield Finding(
            RULE,
            Site(None),
            "the treespec is encoded twice: it is a JSON string that holds the real one",
            "write the text from treespec_dumps as it is, without json.dump",
            [Fix("Decode the string", Site(None), document, is_safe=True)],
        )
    elif isinstance(document, list) and violations:
        message = f"a torch treespec is [1, NODE]; found {count(len(document), 'item')}"
        yield Finding(RULE, Site(None, (2,)), message)
    elif isinstance(document, dict) and "children_spec" in document:
        message = "a treespec has an envelope around its root; found a bare node"
        yield Finding(RULE, Site(None), message, "write it as [1, NODE], as torch does")
    elif violations:
        message = "a treespec is [1, NODE], or an object with 'version' and 'root'"
        yield Finding(RULE, Site(None), f"{message}; found {describe_json(document)}")


def _check_keys(
    node: int | None,
    stored: Any,
    subject: str,
    keys: Sequence[str],
    violations: Sequence[Violation],
    dialect: Dialect,
) -> Iterator[Finding]:
    failed = {violation.keyword for violation in violations if not violation.at}
    if "type" in failed:
        yield Finding(RULE, Site(node), f"{subject} is an object; found {describe_json(stored)}")
        return
    strangers = [key for key in stored if key not in keys]
    missing = []
    for key in (key for key in keys if key not in stored) if "required" in failed else ():
        likely = _misspellings(key, tuple(strangers))
        if not likely:
            missing.append(key)
            continue
        strangers.remove(likely[0])
        site = Site(node, (likely[0],), "key")
        # Any other likeness may be chance, as that of 'dtype' or 'comment'.
        is_sure = re.sub("[^a-z]|s$", "", likely[0].lower()) == key.replace("_", "")
        fix = Fix(f"Rename to {key!r}", site, json.dumps(key), is_sure)
        yield Finding(RULE, site, f"{subject} needs {key!r}; found {quote(likely[0])}", None, [fix])
    if missing:
        names = " and ".join(map(repr, missing))
        fixes = [] if node is None else _add_keys(node, stored, missing, dialect)
        yield Finding(RULE, Site(node), f"{subject} needs {names}", None, fixes)
    for key in strangers if "additionalProperties" in failed else ():
        message = f"{subject} has no key {quote(key)}"
        yield Finding(RULE, Site(node, (key,), "key"), message, f"its keys are {', '.join(keys)}")


@lru_cache(maxsize=256)
def _misspellings(key: str, strangers: tuple[str, ...]) -> list[str]:
    """A file with one misspelt key tends to have it in every node."""
    from difflib import get_close_matches

    return get_close_matches(key, strangers, 1, 0.5)


def _add_keys(node: int, stored: dict[str, Any], missing: list[str], dialect: Dialect) -> list[Fix]:
    name = stored.get("type")
    context = "null" if dialect == "torch" and name is not None else None
    values: dict[str, Any] = {"type": None, "context": context, "children_spec": []}
    text = json.dumps({key: values[key] for key in missing})[1:-1]
    # Only a leaf, and the context of a tuple or a list, leave no choice.
    is_safe = (
        "type" in stored
        and stored.keys() <= set(NODE_KEYS)
        and (
            name is None or (name in ("builtins.tuple", "builtins.list") and missing == ["context"])
        )
    )
    title = f"Add {' and '.join(map(repr, missing))}"
    return [Fix(title, Site(node, (), "tail"), f", {text}" if stored else text, is_safe)]


def _check_node_values(
    node: int, stored: Any, violations: Sequence[Violation]
) -> Iterator[Finding]:
    by_key = {violation.at[0]: violation for violation in violations if violation.at}
    children = by_key.get("children_spec")
    if children and children.keyword == "maxItems":
        message = "a leaf has no children, and a null 'type' marks a leaf"
        yield Finding(RULE, Site(node, ("type",)), message, "name the container's type")
        return
    if by_key.pop("context", None):
        site = Site(node, ("context",))
        message = f"a leaf has a null context; found {describe_json(stored['context'])}"
        fix = Fix("Use null", site, "null", is_safe=stored["context"] == "null")
        yield Finding(RULE, site, message, None, [fix])
    yield from (_wrong_type(node, stored, violation) for violation in by_key.values())


def _wrong_type(node: int | None, stored: Any, violation: Violation) -> Finding:
    key, expected = violation.at[0], violation.expected
    names = [expected] if isinstance(expected, str) else expected
    wanted = " or ".join(_TYPE_WORDS[name] for name in names)
    message = f"{key!r} is {wanted}; found {describe_json(stored[key])}"
    return Finding(RULE, Site(node, violation.at), message)


CHECKS = [FileCheck(check_file), SpecTextCheck(check)]
