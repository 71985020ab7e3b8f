"""Makes the general record of a cause, which is of the kind that a rule has."""

from collections.abc import Sequence

from treespec_lsp.logs.reading.wordings import Cause
from treespec_lsp.rules.framework.records import Rule

BATCH = """\
import dataclasses
import torch.utils._pytree as pytree

@dataclasses.dataclass
class Batch:
    tokens: object

"""
REGISTER = 'pytree.register_dataclass(Batch, serialized_type_name="shop.Batch")\n'


def cause(
    name: Cause,
    meaning: str,
    situations: Sequence[str],
    solution: str,
    prevention: str,
    related: Sequence[str],
    example: str,
    versions: tuple[str, str],
    example_name: str = "main.py",
    **modules: str,
) -> Rule:
    """The summary, the message pattern and the triggers come from the log.

    Args:
        versions: What stands for the `{}` in `example`, in the bad one and in the good one.
    """
    files = {f"{module}.py": text for module, text in modules.items()}
    bad, good = ({example_name: example.replace("{}", each), **files} for each in versions)
    return Rule(
        name, "error", "", "", meaning, (), situations, [solution], [prevention], related, bad, good
    )
