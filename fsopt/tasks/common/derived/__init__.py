"""Tables that need the data itself.

Each module lists some DESCRIBE, HELD_OUT or FOLLOW_UP: see `Analysis`.
"""
