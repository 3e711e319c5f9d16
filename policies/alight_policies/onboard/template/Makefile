# Written by `alight export`. With a recursive clone of Bitcraze's crazyflie-firmware:
#   make CRAZYFLIE_BASE=PATH cf2_defconfig    # or that of your model
#   make CRAZYFLIE_BASE=PATH
#   make CRAZYFLIE_BASE=PATH cload
ifndef CRAZYFLIE_BASE
$(error give CRAZYFLIE_BASE=PATH, the folder of crazyflie-firmware)
endif

OOT := $(CURDIR)
include $(CRAZYFLIE_BASE)/tools/make/oot.mk
