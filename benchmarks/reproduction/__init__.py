"""The page that sets each published table and claim beside fsopt's figure."""
