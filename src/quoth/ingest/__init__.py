"""Every way in: imports, hooks' captures and live turns. It never prompts or prints."""
