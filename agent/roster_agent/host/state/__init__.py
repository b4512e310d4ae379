"""What the agent keeps on disk between runs."""
