"""Undoes what terminals, launchers and log collectors do to the output of a program."""

import json
import re
from collections.abc import Iterator

from treespec_lsp.logs.reading.scanner import Stream

TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
)
_LINE_END = re.compile(r"\r?\n|\r")
# Kubernetes and other runtimes mark the parts of a long line with P, and its last part with F.
_CONTAINER_LINE = re.compile(r"\S+ (stdout|stderr) ([PF])(?: |$)")
_PROCESS = re.compile(
    r"""(?:rank|default|worker|pid|process)[ _=:-]{0,2}\d+            # torchrun, Ray, loggers
      | ^\ *\d+:(?=\ |$)                                             # srun --label
      | \[\d+(?:,\d+)?\](?=<std|:|\ )                                # mpirun, syslog
      | ^[\w.-]++\ ++\|                                              # docker compose
      | \[pod/[^\]]+\]                                               # kubectl logs --prefix
    """,
    re.X,
)
_END_OF_PREFIX = re.compile(r"""['"*]|Tree(?:Spec|Def)\(|Error\b|Exception\b""")
_STARTS_ERROR = re.compile(r"Tree(?:Spec|Def)\(|error|exception|traceback|:\s*+$", re.I)
_LONGEST_PREFIX = 160


def split_streams(log: str) -> Iterator[Stream]:
    """The plain text of each process, and then of all together if there are several.

    A line that names no process continues the last line that may start an error.
    """
    lines = list(_plain_lines(log))
    by_process: dict[tuple[str, ...], list[tuple[int, str]]] = {}
    continued: tuple[str, ...] = ()
    for number, line in lines:
        prefix = _END_OF_PREFIX.split(line[:_LONGEST_PREFIX], 1)[0].lower()
        process = tuple(_PROCESS.findall(prefix)) or continued
        if process != continued and _STARTS_ERROR.search(line):
            continued = process
        by_process.setdefault(process, []).append((number, line))
    if len(by_process) > 1:
        yield from map(_stream, by_process.values())
    yield _stream(lines)


def _stream(lines: list[tuple[int, str]]) -> Stream:
    return Stream("\n".join(line for _, line in lines), [number for number, _ in lines] or [1])


def _plain_lines(log: str) -> Iterator[tuple[int, str]]:
    unfinished: dict[str, list[str]] = {}
    number = 0
    for number, line in enumerate(log.removeprefix("\ufeff").split("\n"), 1):
        if not line:
            continue
        channel, text, is_finished = _unwrap(line.rstrip("\r"))
        if not is_finished:
            unfinished.setdefault(channel, []).append(text)
            continue
        if channel in unfinished:
            text = "".join([*unfinished.pop(channel), text])
        for part in _split_lines(text):
            yield number, part
    for parts in unfinished.values():
        yield from ((number, part) for part in _split_lines("".join(parts)))


def _split_lines(text: str) -> list[str]:
    if text.isprintable():
        return [text]
    # Web pages and chats turn spaces into no-break spaces.
    return _LINE_END.split(TERMINAL_CODE.sub("", text).replace("\xa0", " "))


def _unwrap(line: str) -> tuple[str, str, bool]:
    """The channel of a collector's record, the text in it, and whether that ends a line."""
    if record := _CONTAINER_LINE.match(line):
        return record[1], line[record.end() :], record[2] == "F"
    if not line.endswith("}") or (start := line.find('{"')) < 0:
        return "", line, True
    try:
        fields = json.loads(line[start:])
        texts = list(_strings(fields))
    except (ValueError, RecursionError):
        return "", line, True
    if isinstance(text := fields.get("log"), str):
        # Docker keeps the line break, and cuts a long line into records that have none.
        is_cut = not text.endswith("\n") and len(text.encode(errors="replace")) >= 16_000
        return str(fields.get("stream")), text.removesuffix("\n"), not is_cut
    return "", line[:start] + "\n".join(texts), True


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
