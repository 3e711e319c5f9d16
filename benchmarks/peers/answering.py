"""A peer's side of measuring.peer."""

import json
import sys
import time
from collections.abc import Callable


def answer(prepare: Callable[..., Callable[[], int]]) -> None:
    """`prepare` takes the work, and gives what does a round and counts its steps."""
    one_round = prepare(**json.loads(sys.stdin.readline()))
    for _ in sys.stdin:
        began, steps = time.process_time(), one_round()
        print("rate", steps / (time.process_time() - began), flush=True)
