"""Escapes control characters, so that text from a file cannot control a terminal or editor."""


def inert(text: str) -> str:
    """One line, in which each control character and invisible mark is spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
