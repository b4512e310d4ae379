"""Read code without running it: bytes in, facts out."""
