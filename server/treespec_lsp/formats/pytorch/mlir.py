"""MLIR from iree-turbine, which keeps the specs as attributes of a function."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from treespec_lsp.contract.model import Role
from treespec_lsp.contract.program import ProgramFacts, program_name
from treespec_lsp.formats.common.records import (
    Contents,
    FoundProgram,
    LeafList,
    SpecFacts,
    SpecText,
)
from treespec_lsp.text.embedding import Embedding, Escapes, Literal, Piece
from treespec_lsp.text.lines import Span

_STRING = r'"(?P<content>(?:[^"\\\n]++|\\.)*+)"?'
_FUNCTION_OR_SCHEMA = re.compile(
    r'//[^\n]*|\.func\s+(?:(?:public|private|nested)\s+)?@(?P<function>[\w$.-]+|"[^"\n]*")'
    rf'|torch\.(?P<schema>args|return)_schema"?\s*=\s*{_STRING}'
)
_TOKEN = re.compile(rf"{_STRING}|->|[(\[{{<>}}\]),]")
_ARROW = re.compile(r"\s*->\s*(?:(?P<list>\()|(?P<type>[^\s<{]+(?:<[^\n]*?>(?![>,]))?))")
_ROLES: dict[str, Role] = {"args": "input", "return": "output"}
_FACTS = ProgramFacts("iree-turbine")
_HEX = r"\\[89abAB][0-9a-fA-F]"


def _decode_escape(escape: str) -> str:
    if len(escape) == 2:
        return {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
    return bytes.fromhex(escape.replace("\\", "")).decode("utf-8", "replace")[0]


# An escape is a byte in hex, so a character beyond ASCII takes several.
_ESCAPES = Escapes(
    re.compile(rf"\\[c-fC-F][0-9a-fA-F](?:{_HEX}){{1,3}}|\\[0-9a-fA-F]{{2}}|\\."),
    _decode_escape,
    lambda text: text.replace("\\", "\\\\").replace('"', "\\22").replace("\n", "\\0A"),
)


def read(text: str, name: str) -> Contents | None:
    if "_schema" not in text:
        return None
    file = Embedding(text)
    matches = [it for it in _FUNCTION_OR_SCHEMA.finditer(text) if it["function"] or it["schema"]]
    starts = [match.start() for match in matches if match["function"]]
    functions: list[tuple[str, dict[Role, SpecText]]] = []
    function, facts = "", dict[Role, SpecFacts]()
    header = None
    for match in matches:
        if match["function"]:
            header = match
            continue
        role = _ROLES[match["schema"]]
        if header:
            following = bisect_right(starts, match.start())
            end = starts[following] if following < len(starts) else len(text)
            types = dict(_signature(text, header.end(), match.start()))
            function, facts = header["function"].strip('"'), _facts(types, text[match.end() : end])
        if header or not functions or role in functions[-1][1]:
            functions.append((function, {}))
        header = None
        literal = Literal(file, [Piece(*match.span("content"), _ESCAPES)])
        functions[-1][1][role] = SpecText(None, literal, role, facts.pop(role, SpecFacts()))
    is_alone = len({function for function, _ in functions}) == 1
    programs = []
    for function, specs in functions:
        program = FoundProgram("", specs.get("input"), specs.get("output"), _FACTS)
        programs.append(program.renamed("" if is_alone else program_name(function)))
    return Contents(programs) if programs else None


def _facts(types: dict[Role, tuple[list[str], Span]], body: str) -> dict[Role, SpecFacts]:
    from treespec_lsp.formats.pytorch.mlir_types import TypeReader

    reader = TypeReader(body)
    lists = {
        role: LeafList("function", reader.leaves(items, role), span)
        for role, (items, span) in types.items()
    }
    return {role: SpecFacts(listed, reader.constraints()) for role, listed in lists.items()}


def _signature(text: str, start: int, end: int) -> Iterator[tuple[Role, tuple[list[str], Span]]]:
    """The arguments and results of the function whose name ends at `start`."""
    if not text.startswith("(", start) or not (arguments := _split_list(text, start, end)):
        return
    yield "input", arguments
    arrow = _ARROW.match(text, arguments[1].end, end)
    if arrow is None:
        yield "output", ([], arguments[1])
    elif arrow["type"]:
        yield "output", ([arrow["type"]], Span(*arrow.span("type")))
    elif results := _split_list(text, arrow.start("list"), end):
        yield "output", results


def _split_list(text: str, start: int, end: int) -> tuple[list[str], Span] | None:
    """The items between the parenthesis at `start` and its partner."""
    items, depth, item_start = [], 0, start + 1
    for token in _TOKEN.finditer(text, start, end):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if depth == 0 or (depth == 1 and token[0] == ","):
            items.append(text[item_start : token.start()])
            item_start = token.end()
        if depth == 0:
            return [item for item in items if item.strip()], Span(start, token.end())
    return None
