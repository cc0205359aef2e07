"""Edits that broke other agents: the file, old text, new text, and the right result."""

EDITS = {
    "crlf": (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
    "crlf-in-arguments": (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", b"a\r\nx\r\nb\r\n"),
    "mixed-endings": (b"a\r\nb\nc\r\nd\n", "c", "c\nx", b"a\r\nb\nc\r\nx\r\nd\n"),
    "bom": (b"\xef\xbb\xbfn=1\n", "n=1", "n=2", b"\xef\xbb\xbfn=2\n"),
    "latin-1": (b"caf\xe9\nn=1\n", "n=1", "n=2", b"caf\xe9\nn=2\n"),
    "latin-1-accent": (b"caf\xe9\n", "café", "thé", b"th\xe9\n"),
    "utf-16": (b"\xff\xfeo\x00k\x00", "ok", "no", b"\xff\xfen\x00o\x00"),
    "curly-comment": ("# “hi”\nv = 0\n".encode(), "v = 0", 'v = "a"', '# “hi”\nv = "a"\n'.encode()),
    "curly-wanted": (b"it's\n", "it's", "it’s", "it’s\n".encode()),
    "dollars": (b"p=X\nend\n", "X", r"$' $$ $& \1 \g<0>", b"p=$' $$ $& \\1 \\g<0>\nend\n"),
    "no-last-newline": (b"a\nb", "a", "c", b"c\nb"),
    "two-last-newlines": (b"a\nb\n\n", "a", "c", b"c\nb\n\n"),
    "append": (b"a\n", "a\n", "a\nb\n", b"a\nb\n"),
    "emoji": ("😀 é x\n".encode(), "x", "y", "😀 é y\n".encode()),
    "form-feed": ("a\f\u2028b\nc\n".encode(), "c", "d", "a\f\u2028b\nd\n".encode()),
}
