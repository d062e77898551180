"""The rows of bench/everything."""
