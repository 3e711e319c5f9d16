"""The bring-up check: what is wrong with a new ground robot, told from commands and readings."""
