"""How a person sees a result."""
