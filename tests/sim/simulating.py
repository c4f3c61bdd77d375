"""Parts of scenarios, in round figures so that results can be worked out by hand."""

PLAIN_PHONE = {
    "battery": "1000 mAh",
    "voltage": "4 V",
    "idle": "0.01 W",
    "screen": "0.5 W",
    "gps": "0.2 W",
    "camera": "1 W",
    "cpu_levels": [{"clock": "1 GHz", "power": "0.4 W"}, {"clock": "2 GHz", "power": "1 W"}],
    "timed_at": "1 GHz",
    "stages": {
        "extract": {"fixed": "1 s"},
        "quantise": {"fixed": "0.25 s"},
        "aggregate": {"fixed": "0.25 s"},
        "code": {"fixed": "0.25 s"},
        "compress": {"fixed": "0.1 s"},
    },
}
ALWAYS_ON = {"active": "1 W", "promotion": {"delay": 0, "power": 0}, "tail": 0}
INSTANT = {"radio": ALWAYS_ON, "downlink": "1000 Gbit/s", "uplink": "1000 Gbit/s", "round_trip": 0}


def fleet(name="phones", **keys):
    return {"name": name, "phones": 10, "codec": "boost", "device": PLAIN_PHONE, **keys}
