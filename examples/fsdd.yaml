# Spoken digits (Z. Jackson and contributors, CC BY-SA 4.0), within half of MLPerf Tiny's DS-CNN.
# The data is not part of this project: put its recordings in examples/data/fsdd/, or use --set data.path=...
data:
  path: data/fsdd
  names: "{label}_{group}_*"    # such as 7_jackson_32.wav
  length: 8000                  # one second
  test: {groups: [theo, yweweler]}
  preprocess:
    - log_mel: {low: 20, bands: 16, normalize: true}    # on unseen speakers, far better than 10 MFCCs
task: classification
space:
  family: cnn
  filters: [16, 24]
  kernel: 5x3
  stride: 2
  stages:
    - {filters: [24, 32], stride: 2, kernel: 5x3}
    - {filters: [48, 64], stride: [2, 2x1], kernel: 5x3}
    - {filters: [64, 96], stride: [2, 1], blocks: [0, 1]}
  dropout: 0.2
training:
  steps: 1000
  augment: [shift_vertical, stretch, mask_time, mixup]
validation: {folds: 4}
device: esp32
constraints: {macs: 1.3M, ram: 14540}    # an arena of 11,400 B, and 3,140 B of preprocessing
objectives: [accuracy]
search: {finalists: 1, rescore: false}
budget: 10min
