"""The form: its fields, its reasons, and the page with its styles and script."""
