"""Work on text that several parts need."""
