"""Both papers' studies, with our figures beside the published ones."""
