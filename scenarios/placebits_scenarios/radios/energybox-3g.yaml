source: >-
  EnergyBox (Linköping University), a Nexus One on TeliaSonera. It gives no power for promotions,
  so each is assumed to draw that of the state that it leads to.
active: 0.60 W
promotion: {delay: 1.7 s, power: 0.60 W}
tail: 4.1 s
fach:
  power: 0.45 W
  tail: 5.6 s
  from_idle: {delay: 0.43 s, power: 0.45 W}
  to_active: {delay: 0.65 s, power: 0.60 W}
  up: {buffer: 294 B, from_idle: 1000 B, drain: {per_byte: 1.2 ms}}
  down: {buffer: 515 B, from_idle: 515 B, drain: {fixed: 30 ms}}
