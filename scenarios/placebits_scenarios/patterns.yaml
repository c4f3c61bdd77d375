# yaml-language-server: $schema=placebits.schema.json
# Needs the extra `sfm`. The first run reconstructs each landmark of the generated city.
title: Patterns
question: What do 128 bits of mined patterns cost a phone, beside boosted words and the whole histogram?
seed: 1
duration: 1 h
fleets:
  - &phone
    name: cbop
    codec: cbop
    phones: 100
    device: htc-desire
    link: 3g
    query_interval: 2 min
  - {<<: *phone, name: boost, codec: boost}
  - {<<: *phone, name: thc, codec: thc}
