"""How long a run usually is: in steps, and in seconds on two cores. It loads no heavy library."""

from pathlib import Path

from convpgds.config.run import RunSettings

TOKENS_IN_A_BATCH = {"hybrid": 6_000, "sgmcmc": 24_000}  # 25 film reviews; more for cheap steps
_SETTLED_STEPS = {"gibbs": 12, "sgmcmc": 150}
_BYTES_A_TOKEN = 4
_COMPILING = 40.0


def usual_steps(method: str, n_tokens: int) -> int:
    """Grows as the cube root of the text: many passes over a small corpus, few over a large."""
    if method == "gibbs":
        return 200
    steps = {"hybrid": 800, "sgmcmc": 250}[method] * (n_tokens / 500_000) ** (1 / 3)
    return max(50 * round(steps / 50), 100)


def before_reading(settings: RunSettings) -> dict[str, float]:
    """From the size of the file alone."""
    path = Path(settings.data.path or "")
    n_tokens = path.stat().st_size // _BYTES_A_TOKEN if path.is_file() else 1_000_000
    seconds = usual_seconds(settings, n_tokens)
    if settings.choose_themes:  # its method and sizes are still to be chosen
        seconds["training"] = 10 * min(n_tokens / 1e6, 8)
    return seconds


def usual_seconds(settings: RunSettings, n_tokens: int, compiled: bool = True) -> dict[str, float]:
    """For each of `progress.STAGES`. These need only be within a factor of two."""
    method, millions = settings.inference.method, n_tokens / 1e6
    n_steps = settings.trainer.max_steps or usual_steps(method, n_tokens)
    if settings.tolerance:
        n_steps = min(n_steps, _SETTLED_STEPS.get(method, n_steps))
    swept = TOKENS_IN_A_BATCH.get(method, n_tokens) / 1e6 * settings.model.filters
    a_step = swept * (0.2 if method == "hybrid" else 0.008 * settings.inference.sweeps)
    return {
        "loading": 5,
        "reading": 2 * millions,
        "starting": 1 + 3 * min(millions, 3),
        "compiling": 0 if compiled else _COMPILING,
        "training": n_steps * a_step,
        "describing": 2 + 4 * min(millions, 2),
        "writing": (2 + millions) * (settings.COMMAND == "explore"),
    }
