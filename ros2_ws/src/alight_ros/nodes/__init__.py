"""The nodes. Each only translates between messages and a plain object."""
