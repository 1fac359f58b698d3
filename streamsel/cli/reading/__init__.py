"""Files as batches of features and labels.

`source` opens a file or pipe. `delimited`, `json_lines`, `parquet` and `arff` each parse a format
into frames of values as written. `features` and `labels` say what those values mean, and `reader`
joins the steps.
"""

from streamsel.cli.reading.batch import Batch
from streamsel.cli.reading.conventions import Conventions
from streamsel.cli.reading.reader import Reader

__all__ = ["Batch", "Conventions", "Reader"]
