"""The fault harness. The tests here are its short run, and `python -m faults` is the long one."""
