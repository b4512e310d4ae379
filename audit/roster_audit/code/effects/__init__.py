"""What calls, strings and commands do, as facts."""
