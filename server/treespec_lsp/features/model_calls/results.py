"""Completion of the keys and fields of a model's result."""

import ast
import re

from treespec_lsp.contract.signature.printing import one_line
from treespec_lsp.features.completion import Completion
from treespec_lsp.features.model_calls.repair import parsed_up_to
from treespec_lsp.formats.code.python_files import mentions_calls
from treespec_lsp.model_calls.outputs import OutputPart, output_part
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Output
from treespec_lsp.text.lines import Span

_BEING_TYPED = re.compile(r"""(?:\.|\[\s*(?P<quote>["']?))(?P<word>\w*)\Z""")
_REST_OF_WORD = re.compile(r"\w*")
_REACH = 200


def complete_result(script: Script, offset: int) -> list[Completion]:
    """After `result.`, `result[` or `result["`."""
    text = script.document.text
    typed = _BEING_TYPED.search(text, max(offset - _REACH, 0), offset)
    if typed is None or not mentions_calls(text):
        return []
    part = _part_ending_at(parsed_up_to(script, typed.start()), typed.start())
    quote = typed["quote"]
    if part is None or not (part.has_fields if quote is None else part.has_keys):
        return []
    rest = _REST_OF_WORD.match(text, offset)
    span = Span(typed.start("word"), rest.end() if rest else offset)
    completions = []
    for position, name in enumerate(part.names):
        if quote is None and not str(name).isidentifier():
            continue
        if quote and not (isinstance(name, str) and quote not in name):
            continue
        written = str(name) if quote is None else repr(name)
        if quote:
            written = written[1:-1]
        holds = one_line(part.contract, part.contract.child_index(part.index, position))
        completions.append(Completion("key", written, holds, span, written, None))
    return completions


def _part_ending_at(script: Script, end: int) -> OutputPart | None:
    line = script.document.lines.locate(end)[0] + 1
    kinds = ast.Name | ast.Attribute | ast.Subscript | ast.Call
    for node in script.scopes.parents:
        if isinstance(node, kinds) and node.end_lineno == line and script.span(node).end == end:
            output = script.values.value(node)
            if isinstance(output, Output):
                return output_part(script, output, as_returned=True)
    return None
