"""Usage: run.py SECONDS [TARGET…]. Feeds each parser mutated files for so much processor time.

Anything but an InputError is a fault, and so is a case that takes ten seconds. Set NUMBA_BOUNDSCHECK=1.
"""

import importlib
import logging
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from featmatrix.errors import InputError

HERE = Path(__file__).parent
PIECES = [
    *(bytes([byte]) for byte in b"\0\n\r\t \"'(),-.:;<=>#&\\09\xff"),
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xc2\xa0",
    b"\xd9\xa3",
    b"1e999",
    b"nan",
    b"9" * 25,
]


def targets():
    sys.path.append(str(HERE))
    modules = (importlib.import_module(path.stem) for path in sorted(HERE.glob("*_targets.py")))
    return {name: target for module in modules for name, target in module.TARGETS.items()}


def mutated(chance, corpus):
    data = chance.choice(corpus)
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        start, other = chance.randint(0, len(data)), chance.choice(corpus)
        end, at = start + chance.choice([0, 0, 1, 1, 3, 20, len(data)]), chance.randint(0, len(other))
        borrowed = other[at : at + chance.choice([1, 4, 12, 60])]
        new = chance.choice(
            [
                b"",
                chance.randbytes(1),
                chance.choice(PIECES),
                borrowed,
                borrowed,
                borrowed * chance.choice([2, 2, 30, 1000]),
            ]
        )
        data = data[:start] + new + data[end:]
    return data


def fuzz(target, go_on, seed=0):
    """The number of cases, and one input for each distinct fault. A case with a new outcome is mutated further."""
    function, seeds, suffix = target
    chance, corpus, outcomes, faults, cases = random.Random(seed), list(seeds) * 8, set(), {}, 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"case{suffix}"
        while go_on(cases):
            path.write_bytes(data := mutated(chance, corpus))
            cases, outcome = cases + 1, len(data).bit_length()
            signal.setitimer(signal.ITIMER_PROF, 10 if signal.getsignal(signal.SIGPROF) else 0)
            try:
                function(path)
            except InputError as error:
                outcome = tuple(re.findall(r"[a-z]{3,}", error.cause)[:3])
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                faults.setdefault(
                    (type(error), place.filename, place.lineno), (data, traceback.format_exc(-4))
                )
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            if outcome not in outcomes and len(data) < 5000 and len(outcomes) < 8 * len(seeds) + 20:
                outcomes.add(outcome)
                corpus.append(data)
    return cases, list(faults.values())


def main(seconds, *names):
    def hang(*_):
        raise RuntimeError("this case takes too long")

    logging.disable()
    failed = False
    for name, target in targets().items():
        if name in names or not names:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            fuzz(target, lambda cases: cases < 30)  # Imports and compilation are no hang.
            signal.signal(signal.SIGPROF, hang)
            end = time.process_time() + float(seconds)
            cases, faults = fuzz(target, lambda _, end=end: time.process_time() < end, seed=time.time_ns())
            print(f"{name}: {cases:,} cases in {seconds} s, {len(faults)} faults", flush=True)
            for data, trace in faults:
                print(repr(data[:600]), trace, sep="\n", flush=True)
            failed |= bool(faults)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
