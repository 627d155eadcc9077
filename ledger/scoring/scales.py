"""The scales that forecasts and outcomes can be moved to before they are scored."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ledger.errors import BadUsage
from ledger.options import spelled
from ledger.stats import Floats

# A URL turns `+` into a space.
_LOG = re.compile(r"log(?:[+ ]+((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))?")


class Scale(NamedTuple):
    """The logarithm of a value plus `offset`, or with no offset its square root."""

    name: str
    offset: float | None

    @property
    def limit(self) -> str:
        """What it `lacks`, in words."""
        return "negative" if self.offset is None else f"{0 - self.offset:g} or less"

    def lacks(self, values: Floats) -> NDArray[np.bool_]:
        return values < 0 if self.offset is None else values <= -self.offset

    def of(self, values: Floats) -> Floats:
        """NaN for the values that it `lacks`."""
        values = np.where(self.lacks(values), np.nan, values)
        if self.offset is None:
            return np.sqrt(values)
        return np.log1p(values) if self.offset == 1 else np.log(values + self.offset)


def scale_named(name: str | None) -> Scale | None:
    if name is None:
        return None
    if name in ("log1p", "sqrt"):
        return Scale(name, 1 if name == "log1p" else None)
    if (match := _LOG.fullmatch(name)) and math.isfinite(offset := float(match[1] or 0)):
        return Scale(f"log+{match[1] or 0}", offset)
    raise BadUsage(f"{spelled('transform')}: {name!r} is not log1p, sqrt, or log+OFFSET such as log+0.5")
