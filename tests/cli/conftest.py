from tests.training.conftest import data, trained

__all__ = ["data", "trained"]
