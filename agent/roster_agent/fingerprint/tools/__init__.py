"""Read the tool definitions that clients cache, so that a change shows without asking a server."""
