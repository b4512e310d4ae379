"""Apply the policy. It runs as the user, and loads neither pydantic nor httpx."""
