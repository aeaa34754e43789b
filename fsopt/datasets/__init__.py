"""File readers, built-in tables and GEO: everything that ends in a `Table`."""
