"""Finds the programs in a file. Each reader knows one kind of file, and none knows any rule.

`kinds` lists the readers. `dispatch` chooses one for a file, and `texts` for a text.
"""
