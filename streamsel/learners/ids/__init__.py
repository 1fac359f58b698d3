"""Ids: finding the columns that hold them, hashing them, and what their earlier labels say."""
