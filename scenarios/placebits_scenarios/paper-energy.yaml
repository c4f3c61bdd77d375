# yaml-language-server: $schema=placebits.schema.json
title: The paper's energy comparison
question: On the LDVC paper's phone and 3G, how much energy does a code save over sending the photo?
seed: 1
duration: 3 h
fleets:
  - &phone
    name: code
    codec: boost
    phones: 50
    device: htc-desire
    link: 3g
    # Far enough apart that each query wakes the radio and pays for its whole tail.
    query_interval: 2 min
    workload: {kind: periodic}
    # Phones stay where they are, so each downloads one codebook.
    walk: {pause: 1 d}
  - {<<: *phone, name: histogram, codec: thc}
  - {<<: *phone, name: photo, codec: jpeg}
  # On this network a small message wakes the radio only as far as the shared channel, FACH.
  - &fach {<<: *phone, name: "code, FACH first", link: {base: 3g, radio: energybox-3g}}
  - {<<: *fach, name: "photo, FACH first", codec: jpeg}
