"""Ways of choosing which cells to measure next."""
