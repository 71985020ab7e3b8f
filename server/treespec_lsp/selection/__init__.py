"""Which files a command works on: those that are named, walked or in a commit, and their specs."""
