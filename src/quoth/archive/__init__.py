"""Browsing and keeping the record: conversations, sessions, reading, captions and the trash."""
