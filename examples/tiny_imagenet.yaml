# Three classes of Tiny ImageNet (Stanford, from ImageNet). The data is not part of this project.
#
# Unpack tiny-imagenet-200.zip, from Stanford's CS231n course, into examples/data/, or name your copy
# with --set data.path=... Its train/ folder is searched on, and its val/ folder is the test set.
data:
  path: data/tiny-imagenet-200
  classes: [n01443537, n01784675, n02002724]    # goldfish, centipede, black stork
task: classification
space:
  family: tycnn
  kernel: [3, 5]
  blocks: {min: 2, max: 4}
  filters: [8, 12, 16, 24]
  filter_growth: [1, 2]
  depthwise: [false, true]
  convs_per_block: [1, 2]
  avg_pool: [false, true]
  batch_norm: true
  dropout: 0.2
training:
  steps: [400, 1200]
  augment: [flip, shift]
device: esp32
constraints: {ram: 100KB, macs: 10M}
budget: 3min
