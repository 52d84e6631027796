"""Random tables and queries, answered by Lamella and by DuckDB on its own storage. A seed fixes a whole round."""
