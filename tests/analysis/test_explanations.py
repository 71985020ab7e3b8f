import re

import pytest

from tests.building import ROOT
from tests.loading.cases import ARCHIVE_CASES
from treespec_lsp import check
from treespec_lsp.analysis.explanations import rules_page
from treespec_lsp.rules.catalog import RULES

WITH_EXAMPLES = {name: rule for name, rule in RULES.items() if rule.bad}


def check_example(example, folder):
    folder.mkdir()
    for name, text in {"pyproject.toml": "", **example}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return check(folder / next(iter(example))).diagnostics


@pytest.mark.parametrize("rule", WITH_EXAMPLES.values(), ids=list(WITH_EXAMPLES))
def test_the_bad_example_breaks_its_rule_and_the_good_one_none(rule, tmp_path):
    found = check_example(rule.bad, tmp_path / "bad")

    assert {(each.rule, each.severity) for each in found} == {(rule.name, rule.severity)}
    assert all(re.match(rule.message_pattern, each.message) for each in found)
    assert check_example(rule.good, tmp_path / "good") == []


@pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))
def test_a_rule_is_explained_in_full(rule):
    assert all(value for name, value in rule._asdict().items() if name not in ("bad", "good"))
    assert rule.bad or rule.name in ARCHIVE_CASES
    assert set(rule.related) <= set(RULES) - {rule.name}


def test_the_rules_page_is_current():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == rules_page(), "run `make docs`"
