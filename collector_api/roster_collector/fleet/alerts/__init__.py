"""Evidence gathered into alerts, and the events that tell of them."""
