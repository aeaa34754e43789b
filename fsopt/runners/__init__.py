"""From a spec to finished jobs."""
