"""Plain typed data that every other package shares. Imports only the standard library."""
