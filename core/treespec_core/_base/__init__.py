"""What knows nothing of trees: line layout, deep values, JSON text, import names, phrases."""
