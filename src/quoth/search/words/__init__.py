"""Search by words: the tantivy index, and the packed blocks that it stores for ranking."""
