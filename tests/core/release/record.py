"""Records the engine's surface and pickles at a release. Older records are never changed.

python -m tests.core.release.record VERSION
"""

import json
import pickle
import sys

from tests.core.release.pickled import CASES, PICKLES
from tests.core.release.surface import SURFACES, describe


def record(version):
    (PICKLES / version).mkdir(parents=True)
    for name, (make, _) in CASES.items():
        (PICKLES / version / f"{name}.pickle").write_bytes(pickle.dumps(make(), protocol=4))
    rows = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in describe().items()]
    (SURFACES / f"{version}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    record(sys.argv[1])
