- id: treespec-check
  name: treespec check
  description: Find the faults in serialized treespecs, wherever they are stored.
  entry: treespec check --skip-unrelated
  language: python
  files: (?i)\.(json|treespec|pt2|pte|mlir|meta|wrapper\.cpp)$
  require_serial: true

- id: treespec-format
  name: treespec format
  description: Lay out the files that are one spec.
  entry: treespec format
  language: python
  files: (?i)\.treespec(\.json)?$
  require_serial: true
