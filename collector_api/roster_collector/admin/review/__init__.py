"""What people decide. Each function checks, applies and logs one decision."""
