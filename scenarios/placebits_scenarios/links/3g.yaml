source: >-
  Rates and round trip are WebPageTest's "3G" preset. The cells are assumed: 500 m apart, each one
  HSPA carrier at its peak rates, with a 100 ms pause at a handover.
radio: aro-3g
downlink: 1600 kbit/s
uplink: 768 kbit/s
round_trip: 300 ms
cells: {spacing: 500 m, downlink: 14.4 Mbit/s, uplink: 5.76 Mbit/s, handover: 100 ms}
