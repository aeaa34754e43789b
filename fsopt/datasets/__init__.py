"""From a `dataset:` mapping to a `Table`, in three stages: formats, shaping and roles."""
