source: The Wi-Fi profile of AT&T's Application Resource Optimizer (ARO).
idle: 0.02 W
active: 0.403 W
promotion: {delay: 0 s, power: 0.403 W}
tail: 0.25 s
