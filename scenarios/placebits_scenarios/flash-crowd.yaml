# yaml-language-server: $schema=placebits.schema.json
title: A flash crowd
question: When 1,000 phones gather at one landmark and all search over 3G, who still gets an answer?
seed: 1
duration: 20 min
cloud: {workers: 16}
fleets:
  - &crowd
    name: code
    phones: 1000
    device: pixel-7
    link: 3g
    query_interval: 5 min
    flash_crowd: {at: 8 min, lasting: 4 min, query_interval: 20 s, approach: 5 min}
  - {<<: *crowd, name: photo, codec: jpeg}
