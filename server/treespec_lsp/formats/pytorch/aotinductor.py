"""The C++ wrapper that AOTInductor generates, which assigns the specs as string literals."""

import re

from treespec_lsp.contract.leaves import UNKNOWN
from treespec_lsp.contract.model import Constraints, Role
from treespec_lsp.contract.program import SIGNATURE_KEYS, ProgramFacts, program_name, spec_name
from treespec_lsp.formats.common.records import (
    Contents,
    FoundProgram,
    LeafList,
    SpecFacts,
    SpecText,
)
from treespec_lsp.text.embedding import Embedding, Escapes, Literal, Piece
from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern

MEMBER = lazy_pattern(r"(?:^|/)data/aotinductor/(?P<program>[^/]+)/[^/.][^/]*\.cpp$")

_LITERAL = lazy_pattern(
    r"""\s*(?:
        R"(?P<delimiter>[^\s()\\]{0,16})\((?P<raw>.*?)(?:\)(?P=delimiter)"|\Z)
      | "(?P<escaped>(?:[^"\\\n]++|\\.)*+)"?
    )""",
    re.S | re.X,
)
_ARGUMENT = lazy_pattern(r"arg(\d{1,9})_1")
_SIMPLE_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def _decode_escape(escape: str) -> str:
    body = escape[1:]
    if body[0] in "01234567":
        return chr(int(body, 8))
    if len(body) > 1:
        return chr(min(int(body[1:], 16), 0x10FFFF))
    return _SIMPLE_ESCAPES.get(body, body)


_ESCAPES = Escapes(
    lazy_pattern(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.S),
    _decode_escape,
    lambda text: text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"),
)


def read(text: str, name: str) -> Contents | None:
    member = MEMBER.search(name)
    program = program_name(member["program"]) if member else ""
    file, specs = Embedding(text), {}
    for role, key in SIGNATURE_KEYS.items():
        literal = _assigned_literal(file, f"{key}_")
        if literal is not None:
            specs[role] = SpecText(spec_name(program, role), literal, role, _facts(text, role))
    if not specs:
        return None
    facts = ProgramFacts("aotinductor")
    return Contents([FoundProgram(program, specs.get("input"), specs.get("output"), facts)])


def _assigned_literal(file: Embedding, variable: str) -> Literal | None:
    """The first text that is assigned to `variable`, with adjacent literals joined."""
    assignment = re.compile(rf"{variable}\s*=\s*(?:std::string\s*\()?")
    for match in assignment.finditer(file.text):
        pieces, offset = [], match.end()
        while literal := _LITERAL.match(file.text, offset):
            is_raw = literal["raw"] is not None
            span = literal.span("raw" if is_raw else "escaped")
            pieces.append(Piece(*span, None if is_raw else _ESCAPES))
            offset = literal.end()
        # A variable of that name in other C++ holds something else.
        if pieces and (found := Literal(file, pieces)).text.lstrip().startswith("["):
            return found
    return None


def _facts(text: str, role: Role) -> SpecFacts:
    from treespec_lsp.formats.pytorch.input_checks import checked_inputs

    entries = list(re.finditer(rf'{role}s_info_\[(\d+)\]\.name\b(?:\s*=\s*"(\w+)")?', text))
    if not entries:
        return SpecFacts()
    names = list({entry[1]: entry[2] or "" for entry in entries}.values())
    tensors, constraints = checked_inputs(text) if role == "input" else ({}, Constraints())
    leaves = [tensors.get(name, UNKNOWN) for name in names]
    # Only tensors are listed. Where other inputs stand between them, the numbers say so.
    positions = [int(found[1]) for found in map(_ARGUMENT.fullmatch, names) if found]
    listed = LeafList("compiled-model", leaves, Span(*entries[-1].span()), positions)
    return SpecFacts(listed, constraints)
