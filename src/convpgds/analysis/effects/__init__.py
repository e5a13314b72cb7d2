"""A regression of each theme's share on the user's columns. See docs/effects.md."""

from convpgds.analysis.effects.chains import in_one, measure
from convpgds.analysis.effects.estimation import effects
from convpgds.analysis.effects.formula import Formula
from convpgds.analysis.effects.results import LEVEL, Effects

__all__ = ["LEVEL", "Effects", "Formula", "effects", "in_one", "measure"]
