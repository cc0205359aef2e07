"""nub: a coding agent that is a language server.

Its interfaces are its commands, its configuration and its protocol. No Python name is public.
"""

# This comes before every other import, as a project's `secrets.py` would pass for Python's own.
from nub_lsp.core.import_path import drop_project_folders

drop_project_folders()
