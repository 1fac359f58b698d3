import numpy as np

from streamsel.compiling import by_dtype, inlined, lean_kernel

PAIR = np.dtype([("a", "f8"), ("b", "f8")])


@inlined
def sum_of_pair(pairs, factor):
    return factor * (pairs[0].a + pairs[0].b)


@inlined
def first_number(numbers, factor):
    return factor * numbers[0]


value = by_dtype(PAIR, sum_of_pair, first_number)


@lean_kernel
def twice(items):
    return value(items, 2.0)


def test_the_kernel_that_suits_the_dtype_is_the_only_one_compiled():
    # Neither alternative would compile for the other's argument.
    pairs, numbers = np.array([(1, 2)], PAIR), np.array([5.0])
    assert (twice(pairs), twice(numbers)) == (6, 10)
    assert value(numbers, 3.0) == 15
