"""Tells a URL from a path, and keeps its credentials out of all that is printed."""

import re
from typing import Self

_SCHEMES = ("https://", "http://", "s3://", "gs://", "hf://")
# A password may hold a slash. In `hf://gpt2@main/...`, what follows the `@` is a revision.
_USER = r"(?<=://)(?:[^/:]*:(?!\d+/)[^?]*@|(?<!hf://)[^/?]*@)"


class Url(str):
    """As text it has no user, password or query, so it may be printed. `whole` has them."""

    whole: str

    def __new__(cls, whole: str) -> Self:
        url = super().__new__(cls, re.sub(_USER, "", whole, count=1).partition("?")[0])
        url.whole = whole
        return url

    @property
    def scheme(self) -> str:
        return self.partition(":")[0].lower()


def path_or_url(text: str) -> str:
    """A `Url` if `text` is one, and else `text` itself."""
    is_new_url = not isinstance(text, Url) and text.lower().startswith(_SCHEMES)
    return Url(text) if is_new_url else text
