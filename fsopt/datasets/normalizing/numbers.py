"""An array that a model's card can hold."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

Numbers = Annotated[
    np.ndarray,
    PlainValidator(lambda given: np.asarray(given, float)),
    PlainSerializer(lambda values: values.tolist(), list[float]),
]
