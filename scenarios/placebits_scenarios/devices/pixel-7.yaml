source: >-
  Battery and powers are from the Pixel 7's Android power_profile.xml, at an assumed 3.85 V, with
  the screen at half brightness and one large core at its top clock. No source gives its times, so
  they are assumed: the HTC Desire's, divided by 20 (5.4 times the clock, 3.7 times the work a
  cycle), and 16 floating-point operations a cycle for a neural network.
battery: 4356 mAh
voltage: 3.85 V
idle: 137 mW
screen: 1282 mW
gps: 52 mW
camera: 3465 mW
cpu_levels:
  - {clock: 2.85 GHz, power: 782 mW}
timed_at: 2.85 GHz
stages:
  extract: {per_megapixel: 203 ms}
  quantise: {per_feature: 20 us}
  aggregate: {per_feature: 20 us}
  code: {fixed: 50 us}
  compress: {per_megapixel: 15 ms}
  infer: {fixed: 263 ms}
