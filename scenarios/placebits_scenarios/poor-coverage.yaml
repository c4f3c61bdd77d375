# yaml-language-server: $schema=placebits.schema.json
title: Poor coverage
question: On a slow link that keeps dropping out, does a code get through where a photo cannot?
seed: 1
duration: 1 h
fleets:
  - &edge
    name: code
    phones: 200
    device: pixel-7
    # The fringe of a 2G cell. These three figures are assumed, not measured.
    link:
      base: edge
      uplink: 32 kbit/s
      loss: 3%
      gaps: {every: 1 min, lasting: 10 s}
    calls: {deadline: 10 s, attempts: 2}
    query_interval: 2 min
  - {<<: *edge, name: histogram, codec: thc}
  - {<<: *edge, name: photo, codec: jpeg}
