# yaml-language-server: $schema=placebits.schema.json
title: 3G against LTE
question: Does a code still save time or energy once the phone is on LTE?
seed: 1
duration: 1 h
fleets:
  - &phone
    name: "code, 3G"
    phones: 150
    device: pixel-7
    link: 3g
    query_interval: 1 min
  - {<<: *phone, name: "photo, 3G", codec: jpeg}
  - {<<: *phone, name: "code, LTE", link: lte}
  - {<<: *phone, name: "photo, LTE", codec: jpeg, link: lte}
