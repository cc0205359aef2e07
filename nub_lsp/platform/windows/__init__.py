"""What is particular to Windows.

`names.py` and `command_lines.py` work on text alone, so that they can be tested on any system.
"""
