- id: treespec-check
  name: treespec check
  description: Find the faults in serialized treespecs, wherever they are stored.
  entry: treespec check --pre-commit
  language: python
  files: (?i)\.(jsonl?|treespec|pt2|pte|mlir|meta|wrapper\.cpp|py|toml)$
  always_run: true # A commit that only deletes a Python file passes no file names.
  require_serial: true

- id: treespec-verify
  name: treespec verify
  description: Check that each listed model loads, and hold it to its baseline.
  entry: treespec verify
  language: python
  pass_filenames: false
  always_run: true # Models are seldom committed, so no file name tells that one has changed.

- id: treespec-format
  name: treespec format
  description: Lay out the files that are one spec.
  entry: treespec format
  language: python
  files: (?i)\.treespec(\.json)?$
  require_serial: true
