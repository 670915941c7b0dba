# CIFAR-10 (A. Krizhevsky), within half the MACs and half the arena of MLPerf Tiny's ResNet-8.
# The data is not part of this project: put train/ and test/, with a folder a class, in examples/data/cifar10/,
# or use --set data.path=...
data:
  path: data/cifar10
task: classification
space:
  family: cnn
  filters: 16
  pool: 2
  stages:
    - {filters: [24, 32], blocks: [1, 2], pool: 2}
    - {filters: [48, 64], blocks: [1, 2], pool: [1, 2]}
    - {filters: [64, 96], blocks: [0, 1]}
training:
  steps: 2000
  augment: [flip, shift]
device: esp32
constraints: {macs: 6.2M, ram: 26.5KB}
objectives: [accuracy, macs]
search: {finalists: 1}
budget: 10min
