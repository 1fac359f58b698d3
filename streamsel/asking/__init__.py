"""Active learning: which rows of a stream or a pool are worth a label."""
