"""Changes as Markdown, for a pull request or a job summary. What a file says is never markup."""

import difflib
from collections.abc import Iterable, Iterator, Sequence

from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.cli.output.terminal import write_lines
from treespec_lsp.contract.compare import Comparison
from treespec_lsp.contract.diff.wording import change_words, tally
from treespec_lsp.features.markup import CodeBlock, InlineCode, as_markdown
from treespec_lsp.specs.spec import Spec

# A comment on a pull request may hold 65,536 characters.
_MOST_CHANGES = 50
_MOST_DIFF_LINES = 200
_CONTEXT_LINES = 20


def write_blocks(blocks: Iterable[str]) -> None:
    write_lines("\n\n".join(blocks).split("\n"))


def diff_blocks(
    old_path: str, new_path: str, comparison: Comparison, old: Sequence[Spec], new: Sequence[Spec]
) -> Iterator[str]:
    """The page of `treespec diff`."""
    verdict = "compatible" if comparison.changes else "the same"
    if comparison.is_breaking:
        verdict = "breaking"
    row = [old_path, new_path, verdict, tally(comparison) or "none"]
    yield table(["Old", "New", "Verdict", "Changes"], [row])
    yield from comparison_blocks(comparison, old, new)


def inline(*parts: str | InlineCode) -> str:
    return as_markdown([parts])


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The cells are plain text. In a table, even a code span would end at a `|`."""
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(inline, cells))} |" for cells in lines)


def comparison_blocks(
    comparison: Comparison, old: Sequence[Spec], new: Sequence[Spec]
) -> Iterator[str]:
    """A list of every change and of what was not compared, then the two signatures as a diff."""
    changes = comparison.distinct_changes
    items = []
    for words in map(change_words, changes[:_MOST_CHANGES]):
        place = inline(InlineCode(words.place), ": ") if words.place else ""
        items.append(f"- **{words.verdict}**: {place}{inline(words.message)}")
    if len(changes) > _MOST_CHANGES:
        items.append(f"- ... and {len(changes) - _MOST_CHANGES:,} more")
    items += [f"- not compared: {inline(str(each))}" for each in comparison.not_compared]
    if items:
        yield "\n".join(items)
    if changes:
        yield from signature_diff(old, new)


def signature_diff(old: Sequence[Spec], new: Sequence[Spec]) -> Iterator[str]:
    """Gives no block if the two print alike."""
    before, after = file_signature(old, None), file_signature(new, None)
    lines = list(difflib.unified_diff(before, after, lineterm="", n=_CONTEXT_LINES))
    # The first three lines name the files and the first range.
    lines = [" ..." if line.startswith("@@") else line for line in lines[3:]]
    if len(lines) > _MOST_DIFF_LINES:
        lines[_MOST_DIFF_LINES:] = [f" ... and {len(lines) - _MOST_DIFF_LINES:,} more lines"]
    if lines:
        yield as_markdown([CodeBlock(lines, "diff")])
