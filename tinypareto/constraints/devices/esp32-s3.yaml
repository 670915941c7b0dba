name: esp32-s3
description: ESP32-S3, Xtensa LX7 with vector instructions, 512 KB of SRAM
idf_target: esp32s3
mhz: 240
ram: 200KB
flash: 3MB
max_ram: 300KB
max_ram_reason: caches, code in RAM and ESP-IDF itself take the rest of its 512 KB
max_flash: 32MB
max_flash_reason: it maps at most 32 MB of code and constant data
cycles_per_instruction: 0.221
reference_cycles_per_instruction: 1.45
cycles_per_flop: 5  # assumed: an FPU, with loads, stores and loops around each operation
