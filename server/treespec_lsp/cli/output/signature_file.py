"""A stored signature, as `signature -o` and `verify --update` write it."""

from collections.abc import Sequence
from json import detect_encoding

from treespec_lsp.cli.output.result_file import write_result
from treespec_lsp.cli.output.terminal import CommandError, without_ci_commands
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.stored import VERSION_KEY, signature_text


def stored_text(programs: Sequence[Program], source: str) -> str:
    """Raises `CommandError`, which names `source`, for a tree that cannot be stored."""
    try:
        return without_ci_commands(signature_text(programs), r"\u0023")
    except (TypeError, ValueError) as error:
        raise CommandError(f"{source}: {error}") from None


def write_signature(path: str, text: str) -> None:
    """Raises `CommandError`, and leaves the file alone, if it holds something else."""
    write_result(path, text, "a stored signature", _is_meant_as_signature)


def _is_meant_as_signature(path: str) -> bool:
    """A damaged signature, such as one with conflict markers, may be written over too."""
    with open(path, "rb") as stream:
        head = stream.read(4096)
    return f'"{VERSION_KEY}"' in head.decode(detect_encoding(head), "replace")
