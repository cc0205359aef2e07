"""Recognises the copies that editors, patch and merge tools leave beside a file."""

import re

MAX_LAYERS = 3  # as in `#key.pem.orig#`

# In lower case. The groups of each form make up the original's name.
_FORMS = (
    r"(.+?)(?:\.~\d+)?~",  # Emacs, Vim, `cp --backup`
    r"#(.+)#",  # Emacs's auto-save
    r"\.#(.+)",  # Emacs's lock
    r"\.(.+)\.(?:s[uvw][a-z]|un~|kate-swp)",  # Vim and Kate hide theirs behind a dot
    r"(.+)\.(?:sw[a-p]|un~|kate-swp)",
    r"(.+)[._-](?:bak|bck|bkp|backup|old|orig|rej|save|tmp)(?:\.?\d+)?",
    r"(.+)___jb_(?:old|tmp|bak)___",  # JetBrains
    r"(.+)_(?:backup|base|local|remote)_\d+(\.[^.]+)?",  # `git mergetool`
    r"(.+?)(?: - copy| copy(?: \d+)?| \(copy\))(\.[^.]+)?",  # file managers
    r"(.+)(?: \(\d+\)| \d+)(\.[^.]+)?",  # browsers and sync tools
    r"(.+)\.\d+",  # wget, logrotate
    r"(.+)_\d{14}(\.[^.]+)?",  # VS Code's Local History extension
    r"[%!](?:.*[%!])?(.+)",  # Vim and Emacs spell out the whole path in a folder of backups
)
_PATTERNS = [re.compile(form, re.DOTALL) for form in _FORMS]
# One quick search rules out nearly every name of a large project.
_HINT = re.compile(r"[~#%!]|\.s[uvw]|swp|b[ac]k|bkp|bac|old|orig|rej|save|tmp|[_ .(]\d|copy")


def originals(path: str) -> set[str]:
    """Return the paths that a lower-case path may be a copy of."""
    folder, slash, name = path.rpartition("/")
    if not _HINT.search(name):
        return set()
    names = {name}
    for _ in range(MAX_LAYERS):
        matches = [pattern.fullmatch(each) for each in names for pattern in _PATTERNS]
        names |= {"".join(match.groups("")) for match in matches if match}
    return {folder + slash + each for each in names - {name}}
