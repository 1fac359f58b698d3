"""The second core's job at a first start: the kernels that a default selector needs last."""

import sys

import numpy as np

from streamsel.compiling import second_core
from streamsel.learners import Booster
from streamsel.regression import RegressionSelector
from streamsel.rows import Block, Schema
from streamsel.selector import Selector


def compile_late_kernels(loss: str) -> None:
    schema, booster = Schema(("x",), np.zeros(1, np.int64), (0,), loss=loss), Booster()
    booster.reshape(schema)
    row = Block(np.zeros((1, 1)), np.zeros(1, schema.label_type), np.ones(1))
    booster.bind(row, np.zeros((1, 1)))
    # By now the program has compiled the kernels that come before the candidates'.
    selector = (RegressionSelector if schema.is_numeric else Selector)([Booster()])
    selector.predict_then_learn_many(np.eye(3), [0, 1, 0])


if __name__ == "__main__":
    second_core.begin_assisting()
    compile_late_kernels(sys.argv[1])
