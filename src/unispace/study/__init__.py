"""What an experiment shows: its page, and the tables and figures of the two papers."""
