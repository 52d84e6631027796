"""Small inserts, and a steady stream of log records through `lamella serve`."""
