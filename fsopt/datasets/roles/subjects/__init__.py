"""Finding the rows that stay on one side of every split."""
