"""Search by meaning: the embedding model and the vectors that it made."""
