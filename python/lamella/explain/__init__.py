"""`lamella explain`: runs a query, and draws what it read and skipped."""
