"""Handles, and the people whom a human linked them to."""
