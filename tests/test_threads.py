import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import calibayes as cb
from calibayes.threads import one_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        if threads() != {2}:
            pytest.skip("this BLAS has no threads to set")
        yield


def test_overlapping_calls_give_the_threads_back_whichever_ends_first():
    first, second = one_thread(), one_thread()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    assert threads() == {1}
    second.__exit__(None, None, None)
    assert threads() == {2}


def test_a_refused_input_gives_the_threads_back():
    with pytest.raises(cb.InputError):
        cb.density(np.ones(10))
    assert threads() == {2}
