"""The install list and the score, worked out from a survey of the fleet."""
