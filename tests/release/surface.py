"""Lists what `treespec_lsp` and the extension promise, one line for each promise.

To pin a release, run this in its checkout: `python tests/release/surface.py FOLDER`.
"""

import argparse
import contextlib
import inspect
import io
import json
import pickle
import sys
from pathlib import Path
from unittest import mock

import treespec_lsp
from treespec_lsp.cli import main

MODEL, REORDERED = "examples/good/model.pt2", "examples/good/reordered.pt2"
JSON_OUTPUTS = {
    "check": ["check", "examples/broken"],
    "show": ["show", MODEL],
    "diff": ["diff", MODEL, REORDERED],
    "diff of sizes": ["diff", "examples/versions/v1.pt2", "examples/versions/v2.pt2"],
    "signature": ["signature", "examples/versions/v1.pt2"],
    "types": ["types", MODEL],
    "explain": ["explain"],
}
SIGNED = [
    "examples/good/index.json",
    "examples/versions/v1.pt2",
    "tests/data/corpus/other/turbine.mlir",
    "tests/data/corpus/pt2/hf_gpt2_cache.pt2",
    "tests/data/corpus/pt2/kwargs.pt2",
    "tests/data/corpus/pt2/namedtuple.pt2",
    "tests/data/jax/orbax/new/_METADATA",
    "tests/data/jax/score.jax",
    "tests/data/pte/dyn.pte",
    "tests/data/pte/mut.pte",
    "tests/data/pte/none.pte",
]


def promises():
    """The working folder has to be the top of the checkout."""
    return sorted({*python_names(), *flags(), *json_fields(), *settings()})


def python_names():
    for name in treespec_lsp.__all__:
        yield f"name {name}"
        member = getattr(treespec_lsp, name)
        if isinstance(member, type) and issubclass(member, Exception):
            yield f"name {name} is a {member.__base__.__name__}"
        elif isinstance(member, type) and issubclass(member, str):
            yield f"name {name} is a str"
        elif callable(member):
            for position, it in enumerate(inspect.signature(member).parameters.values()):
                need = "required" if it.default is it.empty else "optional"
                yield f"parameter {name} {position} {it.name} {it.kind.name} {need}"


def flags():
    parsers = []

    def keep(parser, *arguments):
        parsers.append(parser)
        raise SystemExit

    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", keep):
        run([])
        for command in parsers[0]._actions[-1].choices:
            run([command])
    for parser in parsers:
        for action in parser._actions:
            for flag in action.option_strings:
                yield f"flag {parser.prog} {flag}"
                yield from (f"flag {parser.prog} {flag} {each}" for each in action.choices or ())


def json_fields():
    for command, arguments in JSON_OUTPUTS.items():
        output = json.loads(run([*arguments, "--output-format", "json"]))
        yield from (f"json {command} {path}" for path in field_paths(output, ""))
        yield from (f"rule {rule['name']} {rule['severity']}" for rule in output.get("rules", ()))


def field_paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from field_paths(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith((".bad", ".good")):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from field_paths(item, f"{path}.{key}")


def settings():
    schema = json.loads(Path("schemas/settings.schema.json").read_bytes())
    yield from (f"setting {name}" for name in schema["properties"])
    offered = json.loads(Path("vscode-extension/package.json").read_bytes())["contributes"]
    yield from (f"editor setting {name}" for name in offered["configuration"]["properties"])
    yield from (f"editor command {each['command']}" for each in offered["commands"])


def run(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main(arguments)
    return output.getvalue()


def pickled_objects():
    """A report holds every kind of record that a caller can get hold of."""
    config = treespec_lsp.Config(
        known_types=["x.*"], rules={"duplicate-key": "off"}, root="examples"
    )
    report = treespec_lsp.check(["examples/broken"], config)
    return config, report, treespec_lsp.SettingsError("no"), treespec_lsp.check


def signature_name(source):
    return source.replace("/", "-") + ".signature.json"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "promises.txt").write_text("".join(f"{line}\n" for line in promises()))
    (folder / "objects.pickle").write_bytes(pickle.dumps(pickled_objects()))
    (folder / "signatures").mkdir(exist_ok=True)
    for source in SIGNED:
        main(["signature", source, "-o", str(folder / "signatures" / signature_name(source))])
