"""How training tells its caller how far it has come."""

from collections.abc import Callable

Tick = Callable[[float], None]  # takes the share of a stage that has just been done
Progress = Callable[[str], Tick]  # takes the name of a stage that begins


def silent(stage: str) -> Tick:
    return lambda share: None
