"""Editor features, one a module. They take an analysis and offsets, and give plain records."""
