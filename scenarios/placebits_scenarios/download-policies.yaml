# yaml-language-server: $schema=placebits.schema.json
title: Download policies
question: When should a phone fetch a region's codebook?
seed: 1
duration: 1 h
fleets:
  - &visitors
    name: on entry
    phones: 200
    device: pixel-7
    link: 3g
    speed: 15 km/h
    walk: {pause: 10 min, choices: 100}
    query_interval: 10 min
    codebooks: {policy: on-entry}
  - {<<: *visitors, name: at the query, codebooks: {policy: at-query}}
  - {<<: *visitors, name: prefetch, codebooks: {policy: prefetch}}
  - {<<: *visitors, name: at the start, codebooks: {policy: at-start}}
