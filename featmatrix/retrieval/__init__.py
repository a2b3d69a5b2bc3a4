"""What a document scores for a query. `models` is the way in: importing it registers every scorer."""
