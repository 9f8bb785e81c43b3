"""Search by words: the tantivy index and the cards that it keeps."""
