from hypothesis import given, settings
from hypothesis import strategies as st

from quoth.sources.tools.sorter import Sorter


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 5), max_size=60), st.integers(1, 300))
def test_sorting_is_stable_however_many_runs_go_to_disk(keys, run_bytes):
    with Sorter(run_bytes) as sorter:
        for position, key in enumerate(keys):
            sorter.add(key, position)
        assert list(sorter) == sorted(range(len(keys)), key=keys.__getitem__)
