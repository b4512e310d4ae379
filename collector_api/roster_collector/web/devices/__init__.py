"""The routes that devices call, and how many are let in at once."""
