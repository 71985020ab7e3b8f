"""Signature help and keywords inside a call of a loaded model, which may be half typed."""

import re
import tokenize
from typing import NamedTuple

from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import one_line, where_clauses
from treespec_lsp.features.completion import Completion
from treespec_lsp.features.markup import clipped
from treespec_lsp.features.model_calls.repair import brackets_around, parsed_up_to
from treespec_lsp.features.model_calls.results import complete_result
from treespec_lsp.formats.code.python_files import mentions_calls
from treespec_lsp.formats.code.tokens import Token
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.text.lines import Span


class SignatureHelp(NamedTuple):
    """`active` is `None` in an argument that fits none of the `parameters`."""

    label: str
    parameters: list[str]
    active: int | None
    conditions: str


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
        names = call.positional_names or [f"arg{number}" for number in range(len(positional))]
        named = zip(inputs.nodes[call.kwargs].context, keywords, strict=True)
        return dict(zip(names, positional, strict=True)), dict(named)

    def keywords(self) -> list[str | None]:
        """Of each item."""
        return [item[0].text if item[1:] and item[1].text == "=" else None for item in self.items]


def signature_help(script: Script, offset: int) -> SignatureHelp | None:
    call = _open_call(script, offset)
    if call is None:
        return None
    positional, keywords = call.parameters()
    first = [clipped(f"{name}: {takes}") for name, takes in positional.items()]
    second = [clipped(f"{name}: {takes}") for name, takes in keywords.items()]
    listed = [*first, "/"] if first else []
    if second:
        listed += ["*", *second]
    given = call.keywords()
    active: int | None = call.at
    if call.at >= len(positional) or any(given[: call.at + 1]):
        name = given[call.at] or next((each for each in keywords if each not in given), "")
        active = len(positional) + list(keywords).index(name) if name in keywords else None
    conditions = clipped(", ".join(where_clauses(call.inputs)))
    return SignatureHelp(f"forward({', '.join(listed)})", first + second, active, conditions)


def complete(script: Script, offset: int) -> list[Completion]:
    return complete_result(script, offset) or _complete_keyword(script, offset)


def _complete_keyword(script: Script, offset: int) -> list[Completion]:
    """The keywords that the call lacks, at the start of an argument."""
    call = _open_call(script, offset)
    if call is None or call.is_nested:
        return []
    typed = [token for token in call.items[call.at] if token.start < offset]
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
    brackets = brackets_around(text, offset) if mentions_calls(text) else []
    # Inside another call, such as `torch.ones(`, that one's help is wanted.
    calls = [bracket for bracket in brackets if _is_call(text, bracket.opener)]
    if not calls:
        return None
    opener, items, at = calls[-1]
    parsed = parsed_up_to(script, opener.start + 1)
    for call in parsed.scopes.calls:
        if call.func.end_lineno != opener.line or parsed.span(call.func).end != opener.start:
            continue
        loaded = parsed.values.value(call.func)
        if not (isinstance(loaded, Loaded) and loaded.is_callable):
            return None
        model = parsed.models.model_of(loaded)
        program = model.program(loaded) if model else None
        if program and program.inputs and program.inputs.call:
            return _OpenCall(program.inputs, items, at, calls[-1] is not brackets[-1])
    return None


def _is_call(text: str, opener: Token) -> bool:
    return opener.text == "(" and bool(re.match(r"[\w)\]]", text[opener.start - 1 : opener.start]))
