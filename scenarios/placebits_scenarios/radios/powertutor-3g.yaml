source: >-
  PowerTutor, a Nexus One on T-Mobile. It gives no promotions or drain times, so these are those of
  AT&T ARO's default profile.
base: aro-3g
active: 0.902 W
tail: 6 s
fach: {power: 0.406 W, tail: 4 s, up: {buffer: 151 B}, down: {buffer: 119 B}}
