"""What a document scores for a query."""
