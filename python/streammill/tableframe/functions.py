"""Functions on frames. A frame is a Polars one, so all of Polars applies too."""

from streammill._compat import concat

__all__ = ["concat"]
