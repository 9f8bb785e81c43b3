"""From paths to stored messages: find, survey, match, settle, commit. It never prompts or prints."""
