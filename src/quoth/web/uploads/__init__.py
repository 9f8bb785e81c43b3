"""Importing from a browser: an upload, its preview and questions, and the run in the background."""
