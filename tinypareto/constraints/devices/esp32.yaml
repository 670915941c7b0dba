name: esp32
description: ESP32, Xtensa LX6, 520 KB of SRAM
idf_target: esp32
mhz: 240
ram: 110KB  # about the largest free block of a networked application
flash: 3MB
max_ram: 160KB
max_ram_reason: of its 520 KB, ESP-IDF links at most 160 KB of static data
max_flash: 4MB
max_flash_reason: it maps at most 4 MB of constant data
cycles_per_instruction: 1.547
reference_cycles_per_instruction: 2.570
cycles_per_flop: 5  # assumed: an FPU, with loads, stores and loops around each operation
