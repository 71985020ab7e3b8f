"""Code actions: the edits that an editor can offer."""
