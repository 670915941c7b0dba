# Count 0 to 5 people from WiFi channel statistics, recorded by H. Choi et al.
# (github.com/narajinx/Wi-CaL-WiFi-Crowd-Estimation). The data is not part of this project.
#
# Save it as examples/data/wifi_counting.npz, or name yours with --set data.path=...:
#   x        (3582, 420): 4 links x 105 statistics
#   y        the number of people
#   session  which of three days
data:
  path: data/wifi_counting.npz
  group: session
  test: each_group            # a search for each day, which never sees that day
task: regression
baselines:
  hand-designed: {family: mlp, units: 16, input_dropout: 0.3, dropout: 0}
device: esp32
budget: 3min
