source: >-
  The phone of Ji et al. (2011), "Location Discriminative Vocabulary Coding for Mobile Landmark
  Search": its battery, its clock, and its times for extraction (1.25 s) and quantising (0.14 s),
  taken here to be for a 640 × 480 photo with 350 features. Powers are the currents in the HTC
  Desire's Android power_profile.xml at 4.0 V, with the screen at half brightness. The camera's is
  the middle of AT&T ARO's phones. The other times are assumed. Aggregating is charged as
  quantising is, since `placebits calibrate` finds them close; the paper's own VLAD took 1.5 s.
battery: 1400 mAh
voltage: 4.0 V
idle: 11.2 mW
screen: 720 mW
gps: 680 mW
camera: 1.08 W
cpu_levels:
  - {clock: 245 MHz, power: 266.4 mW}
  - {clock: 998 MHz, power: 673.6 mW}
timed_at: 528 MHz
stages:
  extract: {per_megapixel: 4.069 s}
  quantise: {per_feature: 0.4 ms}
  aggregate: {per_feature: 0.4 ms}
  code: {fixed: 1 ms}  # the paper has "about 0 s"
  compress: {per_megapixel: 0.3 s}  # about 160 cycles a pixel
  infer: {fixed: 23 s}  # DINOv2-small's 12 GFLOP, at one a cycle
