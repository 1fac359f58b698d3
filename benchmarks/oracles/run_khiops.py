"""Prints Khiops's cuts and groups for a table. Runs in an environment that has `khiops`.

Standard input holds JSON: a list of tables, each with "columns", "nominal" and "labels".
"""

import json
import sys

import pandas as pd
from khiops.sklearn import KhiopsClassifier


def partitions(table: dict) -> dict:
    kinds = {name: "category" if name in table["nominal"] else float for name in table["columns"]}
    model = KhiopsClassifier(n_trees=0)
    model.fit(pd.DataFrame(table["columns"]).astype(kinds), pd.Series(table["labels"]))
    found = {}
    for variable in model.model_report_.preparation_report.variables_statistics:
        parts = variable.data_grid.dimensions[0].partition if variable.level else []
        if variable.name in table["nominal"]:
            found[variable.name] = [part.values for part in parts]
        else:  # None sets missing values apart.
            found[variable.name] = [part.upper_bound for part in parts[:-1]]
    return found


if __name__ == "__main__":
    print(json.dumps([partitions(table) for table in json.load(sys.stdin)]))
