"""MLIR from iree-turbine, which keeps the specs as attributes of a function."""

import re
from collections.abc import Iterator

from treespec_lsp.contract.leaves import UNKNOWN, Leaf, Tensor
from treespec_lsp.contract.model import Role, signature_name
from treespec_lsp.contract.sizes.expressions import Unreadable
from treespec_lsp.sources.common.records import Contents, Facts, LeafList, SpecText
from treespec_lsp.text.embedding import Embedding, Escapes, Literal, Piece
from treespec_lsp.text.lines import Span

SUFFIXES = (".mlir",)

_STRING = r'"(?P<content>(?:[^"\\\n]++|\\.)*+)"?'
_FUNCTION_OR_SCHEMA = re.compile(
    r'//[^\n]*|\.func\s+(?:(?:public|private|nested)\s+)?@(?P<function>[\w$.-]+|"[^"\n]*")'
    rf'|torch\.(?P<schema>args|return)_schema"?\s*=\s*{_STRING}'
)
_TOKEN = re.compile(rf"{_STRING}|->|[(\[{{<>}}\]),]")
_ARROW = re.compile(r"\s*->\s*(?:(?P<list>\()|(?P<type>[^\s<{]+(?:<[^\n]*?>(?![>,]))?))")
_TENSOR = re.compile(r"tensor<((?:(?:\d{1,18}|\?)x)*)(\w+)>|vtensor<\[([\d?, ]*)\],\s*(\w+)>")
_ROLES: dict[str, Role] = {"args": "input", "return": "output"}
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
    found: list[tuple[str, Role, Literal, LeafList | None]] = []
    function, lists = "", dict[Role, LeafList]()
    header = None
    for match in _FUNCTION_OR_SCHEMA.finditer(text):
        if match["function"]:
            header = match
        elif match["schema"]:
            if header:
                function = header["function"].strip('"')
                lists, header = dict(_signature(text, header.end(), match.start())), None
            role = _ROLES[match["schema"]]
            literal = Literal(file, [Piece(*match.span("content"), _ESCAPES)])
            found.append((function, role, literal, lists.pop(role, None)))
    is_alone = len({function for function, *_ in found}) == 1
    specs = [
        SpecText(signature_name(role, "" if is_alone else function), literal, role, Facts(listed))
        for function, role, literal, listed in found
    ]
    return Contents(specs) if specs else None


def _signature(text: str, start: int, end: int) -> Iterator[tuple[Role, LeafList]]:
    """The arguments and results of the function whose name ends at `start`."""
    if not text.startswith("(", start) or not (arguments := _split_list(text, start, end)):
        return
    yield "input", _leaf_list(*arguments)
    arrow = _ARROW.match(text, arguments[1].end, end)
    if arrow is None:
        yield "output", _leaf_list([], arguments[1])
    elif arrow["type"]:
        yield "output", _leaf_list([arrow["type"]], Span(*arrow.span("type")))
    elif results := _split_list(text, arrow.start("list"), end):
        yield "output", _leaf_list(*results)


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


def _leaf_list(types: list[str], span: Span) -> LeafList:
    return LeafList("function", list(map(_leaf, types)), span)


def _leaf(text: str) -> Leaf:
    if (tensor := _TENSOR.search(text)) is None:
        return UNKNOWN
    sizes = re.findall(r"\d{1,18}|\?", tensor[1] or tensor[3] or "")
    dimensions = (Unreadable("?") if size == "?" else int(size) for size in sizes)
    return Tensor(tensor[2] or tensor[4], tuple(dimensions))
