name: esp32-c3
description: ESP32-C3, RISC-V without an FPU, 400 KB of SRAM
idf_target: esp32c3
mhz: 160
ram: 110KB
flash: 3MB
max_ram: 256KB
max_ram_reason: the cache, code in RAM and ESP-IDF itself take the rest of its 400 KB
max_flash: 8MB
max_flash_reason: it maps at most 8 MB of constant data
cycles_per_instruction: 1.162
reference_cycles_per_instruction: 1.41
cycles_per_flop: 100  # no FPU: each operation is a library call
