"""Weka and Khiops as oracles and peers of the first paper's learners."""
