"""Signature help and keywords inside a call of a loaded model, which may be half typed."""

import re
import tokenize
from collections.abc import Iterator
from typing import NamedTuple

from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import one_line, where_clauses
from treespec_lsp.features.completion import Completion
from treespec_lsp.features.markup import clipped
from treespec_lsp.formats.code.python_files import Code, mentions_calls, python_document
from treespec_lsp.formats.code.tokens import Token, tokens_of
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.text.lines import Span

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_NO_CODE = (tokenize.NL, tokenize.COMMENT)


class SignatureHelp(NamedTuple):
    """`active` is `None` in an argument that fits none of the `parameters`."""

    label: str
    parameters: list[str]
    active: int | None
    conditions: str


class _Bracket(NamedTuple):
    """A bracket, and the tokens of each item in it, but for those in inner brackets."""

    opener: Token
    items: list[list[Token]]


class _OpenCall(NamedTuple):
    """`at` is the item that holds the cursor, which may be in an inner bracket."""

    inputs: Contract
    items: list[list[Token]]
    at: int
    is_nested: bool

    def parameters(self) -> tuple[dict[str, str], dict[str, str]]:
        """What each positional and each keyword parameter takes."""
        inputs, call = self.inputs, self.inputs.call
        assert call is not None
        positional, keywords = (
            [one_line(inputs, index) for index in inputs.extents.children(parent)]
            for parent in (call.args, call.kwargs)
        )
        names = call.positional_names or [f"arg{it}" for it in range(len(positional))]
        named = zip(inputs.nodes[call.kwargs].context, keywords, strict=True)
        return dict(zip(names, positional, strict=True)), dict(named)

    def keywords(self) -> list[str | None]:
        """Of each item."""
        return [it[0].text if it[1:] and it[1].text == "=" else None for it in self.items]


def signature_help(script: Script, offset: int) -> SignatureHelp | None:
    if (call := _open_call(script, offset)) is None:
        return None
    positional, keywords = groups = call.parameters()
    first, second = ([clipped(f"{name}: {it}") for name, it in each.items()] for each in groups)
    listed = ", ".join([*first, *["/"] * bool(first), *["*"] * bool(second), *second])
    given = call.keywords()
    active: int | None = call.at
    if call.at >= len(positional) or any(given[: call.at + 1]):
        name = given[call.at] or next((it for it in keywords if it not in given), "")
        active = len(positional) + list(keywords).index(name) if name in keywords else None
    conditions = clipped(", ".join(where_clauses(call.inputs)))
    return SignatureHelp(f"forward({listed})", first + second, active, conditions)


def complete(script: Script, offset: int) -> list[Completion]:
    """The keywords that the call lacks, at the start of an argument."""
    if (call := _open_call(script, offset)) is None or call.is_nested:
        return []
    typed = [it for it in call.items[call.at] if it.start < offset]
    span, given = Span(offset, offset), call.keywords()
    if typed:
        span = Span(typed[0].start, typed[0].start + len(typed[0].text))
        if typed[0].type != tokenize.NAME or offset > span.end:
            return []
    equals = "" if typed and given.pop(call.at) else "="
    return [
        Completion("key", f"{name}=", takes, span, name + equals, None)
        for name, takes in call.parameters()[1].items()
        if name not in given and name.isidentifier()
    ]


def _open_call(script: Script, offset: int) -> _OpenCall | None:
    text = script.document.text
    brackets = _brackets_around(text, offset) if mentions_calls(text) else []
    # Inside another call, such as `torch.ones(`, that one's help is wanted.
    calls = [depth for depth, (it, _) in enumerate(brackets) if _is_call(text, it.opener)]
    if not calls:
        return None
    (opener, items), at = brackets[calls[-1]]
    closers = "".join(_CLOSERS[it.opener.text] for it, _ in reversed(brackets[: calls[-1] + 1]))
    parsed = next((it for it in _attempts(script, opener, closers) if it.source.tree), script)
    for callee in (it.func for it in parsed.scopes.calls if it.func.end_lineno == opener.line):
        loaded = parsed.values.value(callee) if parsed.span(callee).end == opener.start else None
        model = parsed.model_of(loaded) if isinstance(loaded, Loaded) and loaded.is_module else None
        if model and model.inputs:
            return _OpenCall(model.inputs, items, at, calls[-1] < len(brackets) - 1)
    return None


def _is_call(text: str, opener: Token) -> bool:
    return opener.text == "(" and bool(re.match(r"[\w)\]]", text[opener.start - 1 : opener.start]))


def _attempts(script: Script, opener: Token, closers: str) -> Iterator[Script]:
    """The text as it is, then without the arguments, then without all that follows them too."""
    yield script
    text, path = script.document.text, script.document.path
    start = text[: opener.start + 1] + closers
    rest = text[script.document.lines.line_span(opener.line - 1).end :]
    for repaired in (start + rest, start):
        yield Script(python_document(path, repaired, Code(repaired)), script.project)


def _brackets_around(text: str, offset: int) -> list[tuple[_Bracket, int]]:
    """Outermost first, each with the number of its item that holds `offset`."""
    stack: list[_Bracket] = []
    around = None
    for token in tokens_of(text):
        if token.type == tokenize.COMMENT and 0 < offset - token.start <= len(token.text):
            return []
        if around is None and token.start >= offset:
            around = [(each, len(each.items) - 1) for each in stack]
        if around is not None and not stack:
            break
        if token.type == tokenize.OP and token.text in ")]}":
            del stack[-1:]
        elif stack and token.text == ",":
            stack[-1].items.append([])
        elif stack and token.type not in _NO_CODE:
            stack[-1].items[-1].append(token)
        if token.type == tokenize.OP and token.text in _CLOSERS:
            stack.append(_Bracket(token, [[]]))
    return [(each, len(each.items) - 1) for each in stack] if around is None else around
