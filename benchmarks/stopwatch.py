"""Usage: stopwatch.py FILE COMMAND…. Runs the command, and writes its seconds and peak megabytes to the file.

Linux starts a child's peak at its parent's, so the parent has to be a small process such as this.
"""

import os
import sys
import time
from pathlib import Path

result, *command = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
Path(result).write_text(f"{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
sys.exit(status != 0)
