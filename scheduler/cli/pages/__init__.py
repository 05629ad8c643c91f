"""How each answer is laid out for people."""
