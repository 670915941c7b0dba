# Spoken digits (Z. Jackson and contributors, CC BY-SA 4.0), within half of MLPerf Tiny's DS-CNN.
# The data is not part of this project: put its recordings in examples/data/fsdd/, or use --set data.path=...
data:
  path: data/fsdd
  names: "{label}_{group}_*"    # such as 7_jackson_32.wav
  length: 8000                  # one second
  test: {groups: [theo, yweweler]}
  preprocess:
    - log_mel: {low: 20, coefficients: 10, normalize: true}    # 49 x 10, as DS-CNN takes
task: classification
space:
  family: ds_cnn
  filters: [16, 24, 32]
  kernel: [10x4, 5x3]
  stages:
    - {filters: [48, 64, 96], stride: [2x1, 2], kernel: [3, 5x3], blocks: [1, 2]}
    - {filters: [64, 96], stride: [1, 2x1], kernel: [3, 5x3], blocks: [1, 2]}
training:
  steps: 1000
  augment: [shift_vertical, stretch, mask_time, mixup]
validation: {folds: 4}
device: esp32
constraints: {macs: 1.3M, ram: 16988}    # an arena of 11,400 B, and 5,588 B of preprocessing
objectives: [accuracy, macs]
search: {finalists: 1, rescore: false}
budget: 10min
