"""What a dataset is written with."""

from datetime import datetime

from streammill._datasets import Dataset, dataset, source
from streammill._fields import Field, field
from streammill._sources import KafkaSource, StreamSource
from streammill.secrets import Secret

__all__ = [
    "Dataset",
    "Field",
    "KafkaSource",
    "Secret",
    "StreamSource",
    "dataset",
    "datetime",
    "field",
    "source",
]
