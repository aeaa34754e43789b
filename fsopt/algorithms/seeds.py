"""Random streams come from what a job is, never from when or where it runs."""

import hashlib


def stable_seed(*identity: str | int) -> int:
    """32 bits, which is all that scikit-learn takes."""
    text = "\0".join(map(str, identity))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest())
