source: The Samsung Captivate profile of AT&T's Application Resource Optimizer (ARO).
base: aro-3g
active: 1.02 W
promotion: {power: 0.51 W}
tail: 4 s
fach: {power: 0.40 W, tail: 10 s, to_active: {power: 0.71 W}}
