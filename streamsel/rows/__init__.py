"""Dicts and frames to arrays: the only code that looks at users' values."""

from streamsel.rows.block import Block, Floats, Integers, Row, Schema, widen
from streamsel.rows.encoder import Encoder
from streamsel.rows.originals import copy_row
from streamsel.rows.sparse import SparseRows
from streamsel.rows.table import Table

__all__ = [
    "Block",
    "Encoder",
    "Floats",
    "Integers",
    "Row",
    "Schema",
    "SparseRows",
    "Table",
    "copy_row",
    "widen",
]
