"""Talk to other systems."""
