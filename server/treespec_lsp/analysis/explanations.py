"""Writes the rules' records as Markdown, for `treespec explain`, editors and `docs/rules.md`."""

import textwrap
from collections.abc import Iterator

from treespec_lsp.rules.catalog import RULES
from treespec_lsp.rules.framework.records import Example, Rule

_LONGEST_EXAMPLE = 1200
_LANGUAGES = {"py": "python", "toml": "toml", "json": "json", "treespec": "json"}
_INTRODUCTION = (
    "An **error** means that loading or rebuilding fails, or silently loses data. A **warning** "
    "means that it works only if something holds that the checker cannot see. The `rules` "
    "[setting](reference/settings.md) changes a rule's level. This page is written by "
    "`make docs` from the records that `treespec explain` prints."
)


def rules_page() -> str:
    rows = [f"| [`{r.name}`](#{r.name}) | {r.severity} | {r.summary} |" for r in RULES.values()]
    overview = "\n".join(["| Rule | Level | Finds |", "| --- | --- | --- |", *rows])
    sections = [explanation(rule, "##") for rule in RULES.values()]
    return "\n".join([f"# Rules\n\n{_wrap(_INTRODUCTION)}\n\n{overview}\n", *sections])


def explanation(rule: Rule, heading: str = "#") -> str:
    return "\n\n".join(_blocks(rule, heading)) + "\n"


def _blocks(rule: Rule, heading: str) -> Iterator[str]:
    yield f"{heading} {rule.name}"
    yield _wrap(f"{rule.summary} Level: {rule.severity}.")
    yield _wrap(rule.meaning)
    for title, items in (
        ("What triggers it", rule.triggers),
        ("Common situations", rule.common_situations),
        ("How to fix it", rule.solutions),
        ("How to prevent it", rule.prevention),
    ):
        yield f"{heading}# {title}"
        yield "\n".join(_wrap(item, "- ") for item in items)
    if rule.bad:  # A fault of an archive cannot be shown as text.
        yield f"{heading}# Example"
        yield from _files("With the fault", rule.bad)
        changed = {name: text for name, text in rule.good.items() if rule.bad.get(name) != text}
        yield from _files("Fixed", changed or rule.good)
    yield f"Related: {', '.join(f'`{name}`' for name in rule.related)}."


def _files(caption: str, example: Example) -> Iterator[str]:
    for name, text in example.items():
        if len(text) > _LONGEST_EXAMPLE:
            text = f"{text[:130]}\n... and {len(text) - 130:,} more characters"
        yield f"{caption}, `{name}`:"
        yield f"```{_LANGUAGES.get(name.rpartition('.')[2], '')}\n{text.rstrip()}\n```"


def _wrap(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        text,
        100,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
        break_long_words=False,
    )


if __name__ == "__main__":
    print(rules_page(), end="")
