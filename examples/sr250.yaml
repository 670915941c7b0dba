# Five exercises in front of an SR250 UWB radar, recorded by A. Marrone and E. M. Rault
# (github.com/Alberto0235/The-smart-physiotherapist). The data is not part of this project.
#
# Stack the recordings into examples/data/sr250.npz, or name yours with --set data.path=...:
#   iq   (504, 100, 56, 3, 2) int16: recording, scan, range bin, antenna, I/Q
#   y    the exercise
#   run  which of the 12 back-to-back series a recording is from
#
# Outside the test set there is about one run a class, so validation is weak; the search says so.
data:
  path: data/sr250.npz
  x: iq
  axes: [sample, time, range, antenna, iq]
  group: run
  test: {groups: [1, 7, 8, 9, 10, 11]}
  preprocess:
    - range_doppler: {clutter_removal: true, doppler_bins: 64}
    - zscore
task: classification
space:
  family: tycnn
  kernel: [3, 5, 7]
  blocks: {min: 1, max: 3}
  filters: {min: 8, max: 24, step: 4}
  depthwise: [false, true]
  convs_per_block: [1, 2]
  avg_pool: [false, true]
  batch_norm: true
device: esp32
constraints: {ram: 100KB}
budget: 3min
