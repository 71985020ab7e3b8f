"""What a row of the table is made of.

In a template, a space is any white space and `...` any text. `{expected}` and `{found}` are printed
structures, in the notation after a colon or else in any library's own. Other fields are `DETAILS`.
"""

from typing import Literal, NamedTuple

Cause = Literal[
    "call-mismatch",
    "keyword-mismatch",
    "structure-mismatch",
    "prefix-mismatch",
    "key-mismatch",
    "worker-mismatch",
    "checkpoint-mismatch",
    "leaf-count-mismatch",
    "guard-failed",
    "input-mismatch",
    "unsupported-use",
    "unknown-serialized-name",
    "unknown-operator",
    "unregistered-class",
    "no-serialized-name",
    "no-flatten-with-keys",
    "other-release",
    "other-device",
    "other-platform",
    "other-loader",
    "missing-module",
    "missing-kernel",
    "damaged-model",
    "faulty-export",
    "load-failed",
]
CALL_CAUSES = ("call-mismatch", "keyword-mismatch")
VALUE_CAUSES = ("guard-failed", "input-mismatch")

# None starts with a brace, so that an f-string in a traceback's source line is no error.
_SOME_TEXT = r"[^\s{][^\n]{0,500}?(?<!\s)"
DETAILS = {
    "name": r"[^\s`{}][^\n`{}]{0,500}?(?<!\s)",
    "class": r"<class '[^'\n]{1,500}'>",
    "count": r"\d{1,12}",
    "guard": r"[^\n{][^\n]{0,2000}",
    "input": _SOME_TEXT,
    "leaf": r"\d{1,9}",
    "wanted": _SOME_TEXT,
    "given": _SOME_TEXT,
    "word": r"[\w.:]{0,200}\w",
    "value": r"[^\n]{0,119}[^\s.]",
    "own_operator": r"(?:aten|prims)\.[\w.]{1,200}",
    "listed_model": r"[\w.-]{1,200}+(?=\n)",
    "size_function": r"(?:OpaqueUnaryFn|BitwiseFn)_\w{1,100}",
    "major": r"\d{1,9}",
    "minor": r"\d{1,9}",
}
"""The regular expression for each field of a template."""


class Wording(NamedTuple):
    """One way in which a library words an error.

    Attributes:
        sides: What the expected and the found structure are, to someone who reads the error.
        summary: What happened, with the template's fields. Without one, the cause words it.
        steps: What to do, with the template's fields. Without any, the cause's advice applies.
        raised_in: For words that much else raises too: the traceback has to name one of these.
    """

    library: str
    cause: Cause
    template: str
    sides: tuple[str, str] | None = None
    summary: str = ""
    steps: tuple[str, ...] = ()
    raised_in: tuple[str, ...] = ()


def row(
    library: str,
    cause: Cause,
    template: str,
    summary: str,
    *steps: str,
    raised_in: tuple[str, ...] = (),
) -> Wording:
    """An error that prints no structure, and that its row alone explains."""
    return Wording(library, cause, template, None, summary, steps, raised_in)
