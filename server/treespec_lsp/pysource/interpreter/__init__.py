"""Follows what importing a module would do, on values that may be unknown.

The real value of an expression is always among the options that the interpreter gives for it, or
`UNKNOWN` is. `process.Process` is the way in, and tells an `Observer` of the calls that it sees.
"""
