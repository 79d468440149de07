import pytest

from benchmarks.reliability.fuzz.readers import READERS, is_read
from benchmarks.reliability.oversized import CASES, QUICK, outcomes


@pytest.mark.parametrize("reader", READERS)
def test_a_spoilt_file_is_read_soundly_or_refused_clearly(reader):
    sound, *spoilt = (is_read(reader, seed) for seed in range(50))
    assert sound and not all(spoilt)


def test_oversized_input_is_refused_under_caps_on_memory_and_time():
    for name, message, _, _ in outcomes(QUICK):
        assert CASES[name][2] in message, name
