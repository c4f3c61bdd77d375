# yaml-language-server: $schema=placebits.schema.json
title: The paper's server capacity
question: How many queries sent at once does a 10 Mbit/s server link deliver in two seconds?
seed: 1
duration: 3 min
# As in the paper's sum, only the server's link is in the way: workers and radios are ideal.
cloud: {link_in: 10 Mbit/s, workers: 10000, queue: 100000}
fleets:
  - &photos
    name: 85 photos
    codec: jpeg
    phones: 85
    device: pixel-7
    link:
      radio: {base: aro-lte, promotion: {delay: 0 s}}
      uplink: 100 Mbit/s
      downlink: 100 Mbit/s
      round_trip: 0 s
    # Every phone presses the shutter once, together, after fetching its codebook.
    workload: {kind: periodic, first: 100 s}
    query_interval: 1 h
    calls: {deadline: 1 min}
  - {<<: *photos, name: 1000 photos, phones: 1000}
  - {<<: *photos, name: 1000 codes, phones: 1000, codec: boost}
  - {<<: *photos, name: 14000 codes, phones: 14000, codec: boost}
