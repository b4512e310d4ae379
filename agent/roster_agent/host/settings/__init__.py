"""What an admin may set, and where MDM puts it."""
