# Find people in 32 x 32 overhead thermal frames, recorded and labelled by S. Klir (KlirS on GitHub).
# The data is not part of this project: unpack it into examples/data/, or name yours with --set data.path=...
data:
  path: data/thermopile       # COCO, YOLO or MOT labels at any depth; each recording's folder is a group
  color: grey
  test:
    groups: [eval_p2, eval_p4, eval_3rd_person, eval_worse_sensor, eval_run_border, eval_hot_stream_room]
task:
  name: detection
  head: [heatmap, ssdlite]
  levels: 1
  anchors: [1, 2]
  localisation_weight: [0.5, 1, 2]
space:
  family: mobilenet_v1
  resolution: [16, 24, 32]
  depth: [0.125, 0.25, 0.375, 0.5]
  blocks: {min: 2, max: 7}
  dropout: 0
training:
  steps: 2000
  augment: {choose: [[shift], [flip, flip_vertical, shift]]}
  shift: [0.1, 0.2]
device: esp32
constraints: {macs: 200K}
search: {finalists: 3}
budget: 10min
