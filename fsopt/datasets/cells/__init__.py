"""What the stages share: the meaning of a cell, and cells under their column names."""
