import sys

from nub_lsp.cli.main import main

sys.exit(main())
