format: 1
title: Two phones at the museum
seed: 3
duration: 5 min
index: ../../cloud/format_1/index
photos: photos.csv
fleets:
  - &visitors
    name: "=bits"
    phones: 1
    codec: boost
    device: pixel-7
    link: {base: lte, round_trip: 80 ms}
    query_interval: 60 s
    location: {error: 10 m}
    workload: {kind: periodic}
  - {<<: *visitors, name: photo, codec: jpeg, link: 3g}
