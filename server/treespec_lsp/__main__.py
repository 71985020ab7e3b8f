import sys

from treespec_lsp.cli import main

sys.exit(main())
