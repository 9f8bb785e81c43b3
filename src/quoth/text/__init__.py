"""Decoding, words, sentences and secrets. Pure functions, with no heavy imports."""
