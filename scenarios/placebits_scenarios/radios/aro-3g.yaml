source: The default 3G profile of AT&T's Application Resource Optimizer (ARO).
active: 0.70 W
promotion: {delay: 2.0 s, power: 0.53 W}
tail: 5 s
fach:
  power: 0.35 W
  tail: 12 s
  to_active: {delay: 1.5 s, power: 0.55 W}
  up:
    buffer: 543 B
    drain: {fixed: 20 ms, per_byte: 1.6 ms, per_byte_squared: 0.0014 ms}
  down:
    buffer: 475 B
    drain: {fixed: 10 ms, per_byte: 0.1 ms}
