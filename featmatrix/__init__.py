"""Learning to rank, from a collection, topics and qrels to runs and significance tests."""

__version__ = "0.1.0"
