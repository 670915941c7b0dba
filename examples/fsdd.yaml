# Spoken digits (Z. Jackson and contributors, CC BY-SA 4.0), within half of MLPerf Tiny's DS-CNN.
# The data is not part of this project: put its recordings in examples/data/fsdd/, or use --set data.path=...
data:
  path: data/fsdd
  names: "{label}_{group}_*"    # such as 7_jackson_32.wav
  length: 8000                  # one second
  test: {groups: [theo, yweweler]}
  preprocess:
    - log_mel: {rate: 8000, low: 20, bands: [16, 24], coefficients: [0, 10], normalize: true}
task: classification
space:
  family: cnn
  filters: [8, 16]
  kernel: [3, 5]
  stride: 2
  stages:
    - {filters: [24, 32], stride: [2x1, 2]}
    - {filters: [32, 48], stride: 2, blocks: [1, 2]}
  dropout: 0.2
training:
  steps: 1000
  augment: [shift_vertical, stretch, mask_time, mixup]
validation: {folds: 2}
device: esp32
constraints: {macs: 1.3M, ram: 14KB}
objectives: [accuracy, macs]
search: {finalists: 1}
budget: 10min
