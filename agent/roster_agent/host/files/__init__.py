"""Read files that users control, with no more than their own rights."""
