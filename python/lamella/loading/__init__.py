"""`lamella load`: files as people save them, into a table."""
