source: The HTC Inspire profile of AT&T's Application Resource Optimizer (ARO).
base: aro-3g
active: 0.60 W
promotion: {power: 0.30 W}
tail: 4 s
fach: {power: 0.38 W, tail: 10 s, to_active: {power: 0.49 W}}
