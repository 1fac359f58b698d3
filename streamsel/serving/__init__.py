"""A model in service: late labels, and which rows are worth a label."""
