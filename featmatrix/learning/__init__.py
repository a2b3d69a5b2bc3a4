"""Which model ranks best."""
