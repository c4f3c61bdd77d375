format: 1
title: Two phones at the museum
question: ''
seed: 3
duration: 300 s
index: /tmp/format-1/cloud/format_1/index
photos: /tmp/format-1/sim/format_1/photos.csv
city: null
photo_radius: 100 m
within: 25 m
world: separate
cloud:
  source: ''
  workers: 4
  queue: 1000
  search: 0.0002 s
  download: 0.0002 s
  stages:
    extract:
      fixed: 0 s
      per_megapixel: 0.25 s
      per_feature: 0 s
    quantise:
      fixed: 0 s
      per_megapixel: 0 s
      per_feature: 2e-06 s
  variation: '0'
  link_in: null
  link_out: null
  outages: []
updates: []
tables: parquet
fleets:
- name: =bits
  phones: 1
  codec: boost
  device:
    source: 'Battery and powers are from the Pixel 7''s Android power_profile.xml,
      at an assumed 3.85 V, with the screen at half brightness and one large core
      at its top clock. No source gives its times, so they are assumed: the HTC Desire''s,
      divided by 20 (5.4 times the clock, 3.7 times the work a cycle), and 16 floating-point
      operations a cycle for a neural network.'
    battery: 4356 mAh
    voltage: 3.85 V
    idle: 0.137 W
    screen: 1.282 W
    gps: 0.052 W
    camera: 3.465 W
    cpu_levels:
    - clock: 2850000000 Hz
      power: 0.782 W
    timed_at: 2850000000 Hz
    clock: null
    cpu_share: '1'
    stages:
      extract:
        fixed: 0 s
        per_megapixel: 0.203 s
        per_feature: 0 s
      quantise:
        fixed: 0 s
        per_megapixel: 0 s
        per_feature: 2e-05 s
      aggregate:
        fixed: 0 s
        per_megapixel: 0 s
        per_feature: 2e-05 s
      code:
        fixed: 5e-05 s
        per_megapixel: 0 s
        per_feature: 0 s
      compress:
        fixed: 0 s
        per_megapixel: 0.015 s
        per_feature: 0 s
      infer:
        fixed: 0.263 s
        per_megapixel: 0 s
        per_feature: 0 s
  link:
    source: 'Rates and round trip are WebPageTest''s "LTE" preset. The cells are assumed:
      500 m apart, each with 100 Mbit/s down and 50 up, with a 50 ms pause at a handover.'
    radio:
      source: The LTE profile of AT&T's Application Resource Optimizer (ARO).
      idle: 0 W
      active: 1.2 W
      up_per_mbps: 0.43839 W
      down_per_mbps: 0.05197 W
      promotion:
        delay: 0.26 s
        power: 1.21 W
      tail: 10 s
      tail_power: 1.06 W
      fach: null
    downlink: 1500000 B/s
    uplink: 1500000 B/s
    round_trip: 0.08 s
    loss: '0'
    cells:
      spacing: 500 m
      downlink: 12500000 B/s
      uplink: 6250000 B/s
      handover: 0.05 s
    gaps: null
    outages: []
    replay: null
  traces: []
  relocate: false
  trace_end: turn-back
  speed: 1.4 m/s
  longest_pause: 1200 s
  walk:
    pause: 300 s
    choices: 6
    roaming: '0.02'
  location:
    source: gps
    error: 10 m
    correlation: 60 s
    interval: 10 s
    gaps: null
  query_interval: 60 s
  workload:
    kind: periodic
    first: null
    burst: 4
    spacing: 5 s
    clip: 10 s
    frame_rate: 5 Hz
    viewfinder: 0 s
    backlog: 16
  flash_crowd: null
  ramp_up: 60 s
  codebooks:
    policy: on-entry
    cache: 8000000 B
    hysteresis: 0 m
    cold_start: false
  calls:
    connection: warm
    tls: true
    idle_timeout: 1800 s
    deadline: 30 s
    attempts: 3
    backoff: 0.25 s
  send_position: true
  refine: 0 B
  matches: 3
  thumbnails: false
  screen_on: '1'
  charge: '1'
- name: photo
  phones: 1
  codec: jpeg
  device:
    source: 'Battery and powers are from the Pixel 7''s Android power_profile.xml,
      at an assumed 3.85 V, with the screen at half brightness and one large core
      at its top clock. No source gives its times, so they are assumed: the HTC Desire''s,
      divided by 20 (5.4 times the clock, 3.7 times the work a cycle), and 16 floating-point
      operations a cycle for a neural network.'
    battery: 4356 mAh
    voltage: 3.85 V
    idle: 0.137 W
    screen: 1.282 W
    gps: 0.052 W
    camera: 3.465 W
    cpu_levels:
    - clock: 2850000000 Hz
      power: 0.782 W
    timed_at: 2850000000 Hz
    clock: null
    cpu_share: '1'
    stages:
      extract:
        fixed: 0 s
        per_megapixel: 0.203 s
        per_feature: 0 s
      quantise:
        fixed: 0 s
        per_megapixel: 0 s
        per_feature: 2e-05 s
      aggregate:
        fixed: 0 s
        per_megapixel: 0 s
        per_feature: 2e-05 s
      code:
        fixed: 5e-05 s
        per_megapixel: 0 s
        per_feature: 0 s
      compress:
        fixed: 0 s
        per_megapixel: 0.015 s
        per_feature: 0 s
      infer:
        fixed: 0.263 s
        per_megapixel: 0 s
        per_feature: 0 s
  link:
    source: 'Rates and round trip are WebPageTest''s "3G" preset. The cells are assumed:
      500 m apart, each one HSPA carrier at its peak rates, with a 100 ms pause at
      a handover.'
    radio:
      source: The default 3G profile of AT&T's Application Resource Optimizer (ARO).
      idle: 0 W
      active: 0.7 W
      up_per_mbps: 0 W
      down_per_mbps: 0 W
      promotion:
        delay: 2 s
        power: 0.53 W
      tail: 5 s
      tail_power: null
      fach:
        power: 0.35 W
        tail: 12 s
        from_idle: null
        to_active:
          delay: 1.5 s
          power: 0.55 W
        up:
          buffer: 543 B
          from_idle: 0 B
          drain:
            fixed: 0.02 s
            per_byte: 0.0016 s
            per_byte_squared: 1.4e-06 s
        down:
          buffer: 475 B
          from_idle: 0 B
          drain:
            fixed: 0.01 s
            per_byte: 0.0001 s
            per_byte_squared: 0 s
    downlink: 200000 B/s
    uplink: 96000 B/s
    round_trip: 0.3 s
    loss: '0'
    cells:
      spacing: 500 m
      downlink: 1800000 B/s
      uplink: 720000 B/s
      handover: 0.1 s
    gaps: null
    outages: []
    replay: null
  traces: []
  relocate: false
  trace_end: turn-back
  speed: 1.4 m/s
  longest_pause: 1200 s
  walk:
    pause: 300 s
    choices: 6
    roaming: '0.02'
  location:
    source: gps
    error: 10 m
    correlation: 60 s
    interval: 10 s
    gaps: null
  query_interval: 60 s
  workload:
    kind: periodic
    first: null
    burst: 4
    spacing: 5 s
    clip: 10 s
    frame_rate: 5 Hz
    viewfinder: 0 s
    backlog: 16
  flash_crowd: null
  ramp_up: 60 s
  codebooks:
    policy: on-entry
    cache: 8000000 B
    hysteresis: 0 m
    cold_start: false
  calls:
    connection: warm
    tls: true
    idle_timeout: 1800 s
    deadline: 30 s
    attempts: 3
    backoff: 0.25 s
  send_position: true
  refine: 0 B
  matches: 3
  thumbnails: false
  screen_on: '1'
  charge: '1'
