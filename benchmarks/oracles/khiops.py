"""Asks Khiops, which needs an environment of its own, for its MODL partitions."""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.datasets import Dataset


def partitions(tables: list[Dataset], environment: Path) -> list[dict[str, list]]:
    """For each table and feature: its cuts, or its groups of categories ("" is missing)."""
    question = [
        {"columns": data.X.to_dict("list"), "nominal": data.nominal, "labels": data.y.tolist()}
        for data in tables
    ]
    programs = environment.absolute() / "bin"
    variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "KHIOPS_PROC_NUMBER": "1"}
    # -P keeps this file from hiding the package of the same name.
    command = [programs / "python", "-P", Path(__file__).with_name("run_khiops.py")]
    output = subprocess.check_output(
        command, input=json.dumps(question), env=os.environ | variables, text=True
    )
    return json.loads(output)
