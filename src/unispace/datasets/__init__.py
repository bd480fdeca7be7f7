"""Data sets: where they come from, and the prepared form that trainers read."""
