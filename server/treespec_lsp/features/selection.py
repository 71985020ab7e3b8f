"""The ever wider ranges around an offset, from inside a context's text out to the whole spec."""

from collections.abc import Sequence

from treespec_lsp.specs.located import Cursor, LocatedSpec
from treespec_lsp.specs.spots import spec_at
from treespec_lsp.text.json_reader import unquoted
from treespec_lsp.text.lines import Span

MOST_RANGES = 64


def selection_ranges(specs: Sequence[LocatedSpec], offset: int) -> list[Span]:
    """The narrowest first. Each holds the offset, and the range before it."""
    spec = spec_at(specs, offset)
    if spec is None or spec.json.root is None:
        return []
    spans: list[Span] = []
    cursor: Cursor | None = Cursor(spec.embedding, spec.json.root)
    while cursor and (inner := cursor.embedding.from_file(offset)) is not None:
        embedding, value = cursor
        own = [value.span, value.content_span]
        cursor = None
        if item := value.item_at(inner):
            if key := item.key_span:
                own.append(Span(key.start, item.end))
            if key and inner < key.end:
                own += [key, unquoted(embedding.text, key)]
            else:
                cursor = Cursor(embedding, item)
        elif value.key == "context" and isinstance(value.data, str) and value.data[:1] in "[{":
            cursor = spec.enter(Cursor(embedding, value))
        spans += map(embedding.to_file, own)
    widening = [span for span in dict.fromkeys(spans[::-1]) if span.start <= offset <= span.end]
    return widening[: MOST_RANGES - 1] + widening[MOST_RANGES - 1 :][-1:]
