"""What people read: output files, tables, figures and the HTML pages."""
