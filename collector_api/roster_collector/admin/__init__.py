"""What people decide, and what they ask."""
