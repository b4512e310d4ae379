"""Keep the fleet's state current."""
