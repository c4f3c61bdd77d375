# yaml-language-server: $schema=placebits.schema.json
title: Tourists
question: On a sightseeing walk, what does a code of 48 bits give up against sending the photo?
seed: 1
duration: 1 h
# To use your own city, give an index and a manifest of query photos:
# index: city.index
# photos: city/photos.csv
fleets:
  - &tourists
    name: projection
    codec: projection
    phones: 200
    device: pixel-7
    link: 3g
    walk: {pause: 5 min, choices: 30}
    # One photo a minute on average, taken in bursts while standing at a landmark.
    query_interval: 1 min
    workload: {kind: bursts, burst: 4, spacing: 5 s}
  - {<<: *tourists, name: boost, codec: boost}
  - {<<: *tourists, name: photo, codec: jpeg}
