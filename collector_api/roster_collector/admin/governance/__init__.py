"""The install list and the score. Both are pure functions of what a survey found."""
