"""`treespec show`."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from treespec_core import treespec_custom_types, treespec_pprint
from treespec_core._internal import count
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, print_faults, read_inputs
from treespec_lsp.cli.output.terminal import FAULTS, FINE, Palette, table, write_json, write_lines
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import (
    Constant,
    Encoded,
    Leaf,
    Number,
    Tensor,
    caption,
    spell_dimension,
)
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.inert import inert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or -")
    parser.add_argument("--leaves", action="store_true", help="list each leaf by its flat index")
    add_spec_choice(parser)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_inputs(options, options.paths, with_logs=True)
    if options.output_format == "json":
        write_json({"specs": list(map(_record, inputs.specs))})
    else:
        write_lines(_lines(inputs.specs, options.leaves, Palette(sys.stdout, options.color)))
    print_faults(inputs.faults)
    return FINE if inputs.is_complete else FAULTS


def _lines(specs: list[Spec], as_leaves: bool, paint: Palette) -> Iterator[str]:
    has_several_files = len({spec.document.path for spec in specs}) > 1
    for number, spec in enumerate(specs):
        if number:
            yield ""
        title = " > ".join(
            filter(None, [spec.document.path if has_several_files else "", spec.name])
        )
        if title:
            yield f"{paint('bold', title)} ({count(spec.tree.num_leaves, 'leaf', 'leaves')})"
        if as_leaves:
            rows = enumerate(leaf_rows(spec.contract))
            yield from table([[str(n), row.label or "*", caption(spec.leaf(n))] for n, row in rows])
        else:
            yield from map(inert, treespec_pprint(spec.tree).split("\n"))
        if omissions := spec.program.facts.omission_texts:
            yield inert(f"The file does not record {'; '.join(omissions)}.")


def _record(spec: Spec) -> dict[str, Any]:
    return {
        "path": spec.document.path,
        "member": spec.document.member,
        "name": spec.name,
        "dialect": spec.notation,
        "num_leaves": spec.tree.num_leaves,
        "pprint": treespec_pprint(spec.tree),
        "custom_types": sorted(treespec_custom_types(spec.tree)),
        "leaves": [
            {
                "index": n,
                "key_path": row.key_path,
                "label": row.label,
                **_facts(spec.contract.leaf(n)),
            }
            for n, row in enumerate(leaf_rows(spec.contract))
        ],
    }


def _facts(leaf: Leaf) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(("dtype", "shape", "encoding", "constant"))
    match leaf:
        case Tensor(dtype, sizes):
            shape = [it if isinstance(it, int) else spell_dimension(it) for it in sizes or ()]
            facts.update(dtype=dtype, shape=None if sizes is None else shape)
        case Number(name):
            facts.update(dtype=name)
        case Encoded(encoding):
            facts.update(encoding=encoding)
        case Constant():
            facts.update(constant=str(leaf))
    return facts
