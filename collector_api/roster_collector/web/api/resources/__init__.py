"""Each module holds the operations on one kind of thing, with their inputs and answers."""
