"""Fuzzing of every parser. `python -m fuzzing --help`, from the folder `tests`."""
