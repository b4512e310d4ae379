"""Read what fingerprinted code can do, from the very bytes that were digested."""
