"""The log of tool calls in a home: where it is, and how it is chained and shared."""
