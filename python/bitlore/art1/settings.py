"""The parameters of ART1, checked."""

import math
from dataclasses import dataclass

from bitlore import _core
from bitlore._base.arguments import flag, number, positive_count
from bitlore._base.errors import InputError


@dataclass
class Settings:
    """As for `ART1Classifier`, but without match tracking unless it is asked for."""

    vigilance: float = 0.5
    beta: float = 1.0
    max_passes: int = 100
    min_fluctuation: float = 0.05
    complement: bool = False
    uncommitted_test: bool = True
    binarize: float | None = None
    match_tracking: bool = False

    def __post_init__(self) -> None:
        for name in ("vigilance", "beta", "min_fluctuation"):
            setattr(self, name, number(name, getattr(self, name)))
        for name in ("complement", "uncommitted_test", "match_tracking"):
            setattr(self, name, flag(name, getattr(self, name)))
        self.max_passes = positive_count("max_passes", self.max_passes)
        if self.binarize is not None:
            self.binarize = number("binarize", self.binarize)
            if not math.isfinite(self.binarize):
                raise InputError(f"binarize must be None or a finite number, not {self.binarize}")
        _core.check_art1(self)
