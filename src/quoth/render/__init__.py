"""The one place where stored text becomes text to be read: escaped, and cut to a budget. It fetches nothing."""
