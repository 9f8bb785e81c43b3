"""Text analysis: terms, languages and passages. Pure functions, with no heavy imports."""
