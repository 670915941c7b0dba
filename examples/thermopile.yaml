# Find people in 32 x 32 overhead thermal frames, recorded and labelled by S. Klir (KlirS on GitHub).
# The data is not part of this project: unpack it into examples/data/, or name yours with --set data.path=...
data:
  path: data/thermopile       # COCO, YOLO or MOT labels at any depth; each recording's folder is a group
  color: grey
  test:
    groups: [eval_p2, eval_p4, eval_3rd_person, eval_worse_sensor, eval_run_border, eval_hot_stream_room]
task:
  name: detection
  head: [ssd, ssdlite]        # a heatmap head sees too little of so shallow a body
  levels: 1
  anchors: 1
  localisation_weight: [1, 2]
space:
  family: cnn
  filters: [8, 12]
  kernel: [3, 5]
  stride: 2
  stages:
    - {filters: [12, 16, 24], stride: 2, separable: [false, true]}
    - {filters: [16, 24, 32], kernel: [3, 5], blocks: [1, 2], separable: true}
training:
  steps: 2000
  weight_decay: [0.5, 1]
  augment: {choose: [[flip, flip_vertical, shift], [flip, flip_vertical, shift, contrast, brightness]]}
device: esp32
constraints: {macs: 200K}
search: {finalists: 2}
objectives: [map, macs]
budget: 10min
