source: >-
  All assumed: public Wi-Fi with an access point every 100 m, 50 Mbit/s each way at each, and half
  a second to roam between them.
radio: aro-wifi
downlink: 20 Mbit/s
uplink: 20 Mbit/s
round_trip: 30 ms
cells: {spacing: 100 m, downlink: 50 Mbit/s, uplink: 50 Mbit/s, handover: 500 ms}
