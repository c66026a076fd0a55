"""What `tissuecast.run` adds to each of many cheap runs, in time and in memory.

    python -m benchmarks.runner

The yardsticks do the same work with the same seeds, but keep no failures and store nothing: a
plain loop, and `map` on warm loky workers with its chunk size set by hand.
"""

import tempfile
import time
import tracemalloc

import loky
import numpy as np

import tissuecast as tc

RUNS = 100_000
WORKERS = 2
SPACE = tc.Space(a=(0, 1), b=(0, 1), c=(0, 1))


def simulator(inputs, rng):
    return {"y": inputs["a"] * inputs["b"] + rng.random(), "curve": inputs["c"] * np.arange(20)}


def bare_run(numbered):
    point, inputs = numbered
    return simulator(inputs, np.random.default_rng(np.random.SeedSequence(0, spawn_key=(point, 0))))


def times():
    design = SPACE.sobol(RUNS)
    pool = loky.get_reusable_executor(WORKERS, timeout=300)
    list(pool.map(bare_run, enumerate(design[:200].to_dict("records"))))
    tc.run(simulator, design[:200], workers=WORKERS)

    def by(mapper, **options):
        return [
            run["y"] for run in mapper(bare_run, enumerate(design.to_dict("records")), **options)
        ]

    def ours(**options):
        return tc.run(simulator, design, **options).outputs["y"].values

    print(f"{RUNS:,} runs; wall-clock microseconds for each, all included")
    with tempfile.TemporaryDirectory() as store:
        ways = {
            "plain loop": lambda: by(map),
            "run, in this process": lambda: ours(workers=1),
            f"loky map, {WORKERS} workers, chunks of 1,000": lambda: by(pool.map, chunksize=1000),
            f"run, {WORKERS} workers": lambda: ours(workers=WORKERS),
            f"run, {WORKERS} workers, into a store": lambda: ours(workers=WORKERS, store=store),
            "run, all found in the store": lambda: ours(workers=WORKERS, store=store),
        }
        results = []
        for name, way in ways.items():
            start = time.perf_counter()
            results.append(way())
            print(f"  {name:40}{(time.perf_counter() - start) / RUNS * 1e6:7.1f}")
            np.testing.assert_array_equal(results[-1], results[0])


def memory():
    print("Peak memory allocated in the calling process, with a store")
    for count in (RUNS // 10, RUNS, 4 * RUNS):
        design = SPACE.sobol(count)
        with tempfile.TemporaryDirectory() as store:
            tracemalloc.start()
            runs = tc.run(simulator, design, workers=WORKERS, store=store)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        size = runs.outputs.nbytes + runs.inputs.to_numpy().nbytes + runs.seconds.nbytes
        print(f"  {count:9,} runs {peak / 1e6:7.1f} MB, {peak / size:.1f} times the results")


if __name__ == "__main__":
    times()
    memory()
