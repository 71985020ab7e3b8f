"""From paths to their settings and their documents."""
