"""Exit statuses other than 0."""

# Finished, but something was not taken or was found.
INCOMPLETE = 1
# Nothing was written.
REFUSED = 2
INTERRUPTED = 130
