"""Keeping forgotten messages out, by the markers that they left."""
