"""For contributors. Nothing here is shipped."""
