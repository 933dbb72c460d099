"""Files and recipes."""
