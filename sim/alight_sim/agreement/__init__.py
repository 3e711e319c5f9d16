"""What holds a task and its compiled environment to each other. Kernels check no bounds, and call
none of a task's methods."""
