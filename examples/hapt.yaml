# Six activities from a phone's accelerometer and gyroscope (Reyes-Ortiz et al., 2015; non-commercial use).
# The data is not part of this project. Save it as examples/data/hapt.npz, or use --set data.path=...:
#   x                    (1122772, 6): all readings, at 50 Hz
#   y                    for each reading: 1 to 6 an activity, anything else none
#   subject, experiment  for each reading
data:
  path: data/hapt.npz
  rate: 50
  window: 128
  recording: experiment
  group: subject
  classes: {walking: 1, upstairs: 2, downstairs: 3, sitting: 4, standing: 5, lying: 6}
  test: {groups: [2, 4, 9, 10, 12, 13, 18, 20, 24]}    # as in UCI-HAR
task: classification
space:
  family: ds_cnn
  input_pool: 2
  filters: [12, 16]
  kernel: [3, 5]
  stages:
    - {filters: [16, 20], kernel: 5, stride: 2}
    - {filters: [24, 32], kernel: [5, 7], stride: 2}
  dropout: 0
training:
  steps: 5000
  batch_size: 128
  learning_rate: 0.02
  augment: [rotate, scale, stretch]
  rotate: [15, 25]
device: esp32
constraints: {macs: 20K, flash: 9.6KB, ram: 10.8KB}
objectives: [accuracy]
search: {finalists: 1, rescore: false}
budget: 10min
