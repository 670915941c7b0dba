name: esp32-s3
description: ESP32-S3, Xtensa LX7 with vector instructions, 512 KB of SRAM
idf_target: esp32s3
mhz: 240
ram: 200KB
flash: 3MB
max_ram: 280KB
max_ram_reason: of its 512 KB, ESP-IDF links at most 333 KB of static data, and its own code and data take some of that
max_flash: 32MB
max_flash_reason: it maps at most 32 MB of code and constant data
cycles_per_instruction: 1.088
reference_cycles_per_instruction: 1.447
cycles_per_flop: 5  # assumed: an FPU, with loads, stores and loops around each operation
