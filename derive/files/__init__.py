"""Users' files: text, problem files and tables, as people really save them."""
