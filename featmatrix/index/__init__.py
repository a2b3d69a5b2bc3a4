"""Where a term occurs."""
