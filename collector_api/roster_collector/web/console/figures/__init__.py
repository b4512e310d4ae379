"""Pure functions from data to what a page draws."""
