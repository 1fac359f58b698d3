"""The order of labels: holding them back, finding that they are sorted, and undoing that."""
