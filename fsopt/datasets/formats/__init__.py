"""The first stage: from bytes to the `Content` of a file. `registry` lists the formats."""
