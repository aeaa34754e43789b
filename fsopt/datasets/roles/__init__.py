"""The last stage: from a `Shaped` table to a `Table`, by giving each column its role."""
