# yaml-language-server: $schema=placebits.schema.json
title: Video rate
question: Of five video frames a second, how many does each phone get answered over 3G?
seed: 1
duration: 10 min
fleets:
  - &video
    name: "code, Pixel 7"
    codec: boost
    phones: 20
    device: pixel-7
    link: 3g-fast
    # A clip of 30 s every two minutes. A frame is dropped if the next finds it still waiting.
    workload: {kind: video, clip: 30 s, frame_rate: 5 Hz}
    query_interval: 2 min
    calls: {connection: stream}
  - {<<: *video, name: "photo, Pixel 7", codec: jpeg}
  - {<<: *video, name: "code, HTC Desire", device: htc-desire}
  - {<<: *video, name: "photo, HTC Desire", codec: jpeg, device: htc-desire}
