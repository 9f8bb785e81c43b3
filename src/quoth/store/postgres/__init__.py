"""PostgreSQL, for a record that workers on many machines share. It needs the extra `postgres`."""
