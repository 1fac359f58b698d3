"""The parts of a Selector: its candidates, their pool, their scores and its requests."""
