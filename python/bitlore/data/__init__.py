"""The one table: reading it from files, converting to it, and encoding it for the methods."""
