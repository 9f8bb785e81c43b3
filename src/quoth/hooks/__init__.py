"""`quoth hook`. It runs on every turn of a host, so each module here loads only what its event needs."""
