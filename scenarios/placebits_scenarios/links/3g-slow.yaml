source: WebPageTest's "3G slow" preset, in the cells that the 3g profile assumes.
base: 3g
downlink: 400 kbit/s
uplink: 400 kbit/s
round_trip: 400 ms
