"""One module a format. Each recognises its files and streams their turns and problems."""
