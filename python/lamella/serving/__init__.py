"""`lamella serve`: HTTP in front of a database. The engine decodes OTLP and batches the rows."""
