"""Ways of filling a table, behind one interface."""
