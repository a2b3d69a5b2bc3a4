"""The steps as users call them."""
