source: >-
  Rates and round trip are WebPageTest's "Edge" preset. The radio is assumed to behave as on 3G,
  and a cell to carry four phones at full rate.
base: 3g
downlink: 240 kbit/s
uplink: 200 kbit/s
round_trip: 840 ms
cells: {downlink: 960 kbit/s, uplink: 800 kbit/s}
