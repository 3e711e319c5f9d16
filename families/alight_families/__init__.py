"""The built-in robot families. Each folder holds all that the tools need to know of one."""
