"""The compiled simulator: kernels shared by the `fast` plant and by training."""
