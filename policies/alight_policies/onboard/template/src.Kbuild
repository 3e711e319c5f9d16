obj-y += alight_controller.o alight_network.o alight_policy.o alight_room.o

# The firmware is built for size, and a step must fit into one of its milliseconds.
ccflags-y += -O2
