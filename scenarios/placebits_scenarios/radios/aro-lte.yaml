source: The LTE profile of AT&T's Application Resource Optimizer (ARO).
active: 1.2 W
up_per_mbps: 438.39 mW
down_per_mbps: 51.97 mW
promotion: {delay: 0.26 s, power: 1.21 W}
tail: 10 s
tail_power: 1.06 W
