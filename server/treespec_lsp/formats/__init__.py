"""Finds the specs in a file. Each source knows one kind of file, and none knows any rule.

`dispatch` tells the kinds of file apart by content, and `texts` the kinds of text.
"""
