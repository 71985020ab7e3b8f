"""Reads and writes complete dumps, in the native and the torch dialect.

Reading has two steps. `reading` turns JSON into nodes without importing anything, and records
what is wrong instead of raising: the checker stops there. `resolving` raises the first problem and
then resolves names to classes.
"""
