name: ncs2
description: Intel Neural Compute Stick 2, FP16; the clock is that of its host, a Raspberry Pi 3B+
host_mhz: 1400
ram: 256MB  # assumed: half of its memory, which the firmware and other networks share
flash: 256MB
max_ram: 512MB
max_ram_reason: the stick has 512 MB of memory
max_flash: 512MB
max_flash_reason: the weights are loaded into the stick's 512 MB of memory
