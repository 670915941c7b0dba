name: esp32-c3
description: ESP32-C3, RISC-V without an FPU, 400 KB of SRAM
idf_target: esp32c3
mhz: 160
ram: 110KB
flash: 3MB
max_ram: 256KB
max_ram_reason: of its 400 KB, ESP-IDF links at most 313 KB of static data, and its own code and data take some of that
max_flash: 8MB
max_flash_reason: it maps at most 8 MB of constant data
cycles_per_instruction: 1.156
reference_cycles_per_instruction: 1.407
cycles_per_flop: 110  # no FPU: library calls took 95 instructions an operation in a multiply-add loop
