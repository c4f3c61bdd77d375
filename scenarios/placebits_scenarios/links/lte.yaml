source: >-
  Rates and round trip are WebPageTest's "LTE" preset. The cells are assumed: 500 m apart, each
  with 100 Mbit/s down and 50 up, with a 50 ms pause at a handover.
radio: aro-lte
downlink: 12 Mbit/s
uplink: 12 Mbit/s
round_trip: 70 ms
cells: {spacing: 500 m, downlink: 100 Mbit/s, uplink: 50 Mbit/s, handover: 50 ms}
