"""What belongs to one paper: its tables, figures and published values."""
