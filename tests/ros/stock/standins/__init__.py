"""Stock robots and their SLAM, written from their vendors' sources and with nothing of alight's.

`python -m standins ROBOT`, from the folder above, runs one over DDS until its input ends. It takes
an order as a line of JSON, and answers with a line of the truth: see `__main__.py`.
"""
