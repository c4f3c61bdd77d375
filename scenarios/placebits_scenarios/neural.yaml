# yaml-language-server: $schema=placebits.schema.json
# Needs the extra `neural`, and downloads DINOv2 on first use. An index has one kind of vector, so
# the SIFT fleets here send boosted words. To compare the same codec on both kinds, run:
#   placebits sweep neural --vary city.features=sift,dinov2 --out neural.sweep
title: Neural features
question: On which phones does DINOv2 (the projection fleets) pay against SIFT (the boost fleets)?
seed: 1
duration: 1 h
city: {features: dinov2}
fleets:
  - &phone
    name: "projection, Pixel 7"
    codec: projection
    phones: 100
    device: pixel-7
    link: 3g
    query_interval: 2 min
  - {<<: *phone, name: "boost, Pixel 7", codec: boost}
  - {<<: *phone, name: "projection, HTC Desire", device: htc-desire}
  - {<<: *phone, name: "boost, HTC Desire", codec: boost, device: htc-desire}
