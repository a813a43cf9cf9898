"""The serving database: versions of the lists, and the one pointer that says which is current."""
