"""The owner's pages. The `ROUTES` of every module here are served."""
