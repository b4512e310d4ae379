"""Mail to employees. Nothing is sent until an admin names a mail server."""
