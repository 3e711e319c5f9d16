"""The place of device drivers. It has none yet: use `plant:=external` with a robot's own."""
