"""Makes a pickled call in this new process, and prints the seconds of each time as JSON."""

import json
import pickle
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    start = time.perf_counter()  # The first time includes importing what the call needs.
    call, seconds = pickle.loads(Path(sys.argv[1]).read_bytes()), []
    for _ in range(int(sys.argv[2])):
        call()
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    print(json.dumps(seconds))
