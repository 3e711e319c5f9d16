"""The nav task at run time: a ground robot's sensor checks, goals and safety filter."""
