source: WebPageTest's "3G fast" preset, in the cells that the 3g profile assumes.
base: 3g
round_trip: 150 ms
