"""The error that running until accurate enough must reach on each standard pair.

Each is the surrogate's root-mean-square error over the standard deviation of the costly output.
They were fixed before the method was written, and are the same for every pair so that none is
favoured.
"""

TARGETS = {"forrester": 0.01, "sine": 0.01, "currin": 0.01, "park": 0.01, "borehole": 0.01}
PRICE_OF_A_COSTLY_RUN = 20
