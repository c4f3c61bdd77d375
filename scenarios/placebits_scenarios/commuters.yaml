# yaml-language-server: $schema=placebits.schema.json
title: Commuters
question: What does crossing regions cost a phone, and does a cache or hysteresis cure it?
seed: 1
duration: 1 h
fleets:
  - &commuters
    name: one codebook
    phones: 200
    device: pixel-7
    link: 3g
    speed: 20 km/h
    walk: {pause: 2 min, choices: 100}
    query_interval: 5 min
    workload: {kind: bursts, burst: 1}  # at the stops
    # With no room in the cache, a phone keeps only the codebook that it is using.
    codebooks: {policy: on-entry, cache: 0 B}
  - <<: *commuters
    name: with hysteresis
    codebooks: {policy: on-entry, cache: 0 B, hysteresis: 150 m}
  - <<: *commuters
    name: with a cache
    codebooks: {policy: on-entry, cache: 1 MB}
