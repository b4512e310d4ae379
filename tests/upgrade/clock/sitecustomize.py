"""With this folder in PYTHONPATH, a program lives at a sample's time, so that no sample ages."""

import os
import time

_real, _behind = time.time, float(os.environ["SECONDS_BEHIND"])
time.time = lambda: _real() - _behind
