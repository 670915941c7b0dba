# A person detector for the visitor count, from PETS09-S2L1 (Ferryman and Shahrokni; boxes by A. Milan).
# That data is for research only and is not part of this project: name your copy with --set data.path=...
data:
  path: data/PETS09-S2L1      # MOT layout, 384 x 288; the last fifth of the frames is the test set
task:
  name: detection
  head: heatmap
space:
  family: mobilenet_v2
  weights: imagenet           # downloaded from Hugging Face
  depth: [0.35, 0.5]
  blocks: [4, 6]              # a cell every 8 pixels, for people of about 15 x 40
  dropout: 0
training:
  steps: 500
  batch_size: 4
  augment: [flip, shift]
validation: {folds: 1}
device: ncs2
objectives: [map, latency]
search: {finalists: 1}
budget: 8min
