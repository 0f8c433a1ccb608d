"""A definition is one test as it is written in its file. This package finds them, and compares two versions of one."""
