"""Why a selector answers as it does, found by asking it about blends of a row and other rows."""
