"""Ready settings for MDM, which point laptops at this collector."""
