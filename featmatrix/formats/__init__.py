"""How a file is read or written."""
