"""Generated sites whose segments behave like real ones: they drift, wake at their own hours, and have campaigns."""

from dataclasses import dataclass
from datetime import UTC, datetime

import duckdb
import numpy as np

FIRST = datetime(2026, 3, 2, tzinfo=UTC)
DAYS, DAYS_OF_HISTORY = 42, 16
# Each country's continent, share, and hours ahead of UTC.
COUNTRIES = {
    "Germany": ("Europe", 0.3, 1),
    "France": ("Europe", 0.12, 1),
    "Poland": ("Europe", 0.06, 1),
    "Spain": ("Europe", 0.03, 1),
    "United States": ("Americas", 0.2, -6),
    "Brazil": ("Americas", 0.1, -3),
    "Mexico": ("Americas", 0.02, -6),
    "Indonesia": ("Asia", 0.08, 7),
    "Japan": ("Asia", 0.04, 9),
    "Australia": ("Oceania", 0.03, 10),
    "Kenya": ("Africa", 0.02, 3),
}
# Platform, browser, operating system and device, and their share.
DEVICES = {
    ("WEB", "Chrome", "Android", "mobile"): 0.24,
    ("WEB", "Safari", "iOS", "mobile"): 0.17,
    ("WEB", "Chrome", "iOS", "mobile"): 0.03,
    ("WEB", "Samsung Internet", "Android", "mobile"): 0.04,
    ("WEB", "Safari", "iOS", "tablet"): 0.02,
    ("WEB", "Chrome", "Windows", "desktop"): 0.17,
    ("WEB", "Edge", "Windows", "desktop"): 0.07,
    ("WEB", "Firefox", "Windows", "desktop"): 0.08,
    ("WEB", "Safari", "Macintosh", "desktop"): 0.04,
    ("WEB", "Chrome", "Macintosh", "desktop"): 0.03,
    ("IOS", None, "iOS", "mobile"): 0.1,
    ("ANDROID", None, "Android", "mobile"): 0.12,
}
HOSTNAMES = {"www.site.example": 0.7, "help.site.example": 0.18, "magazine.site.example": 0.12}
EVENTS = {"page_view": 0.5, "user_engagement": 0.27, "view_item": 0.16, "add_to_cart": 0.06, "purchase": 0.01}
# How far a segment strays from its share in a day, and all traffic from its rhythm.
DRIFT, DAY_NOISE = 0.12, 0.08
NEWSLETTER_EVERY, RELEASE_EVERY, DAYS_TO_UPDATE = 5, 13, 2.5


@dataclass(frozen=True)
class Site:
    name: str
    sessions_a_day: int
    has_apps: bool


SITES = (Site("large", 15_000, True), Site("medium", 3_500, False), Site("small", 900, False))


def generate(site: Site, seed: int) -> duckdb.DuckDBPyConnection:
    """A database whose table `events` holds the site's events, with a flat column for each dimension."""
    random = np.random.default_rng([seed, site.sessions_a_day])
    hours, country, device, hostname = np.nonzero(counts := random.poisson(_rates(site, random)))
    hour, country, device, hostname = (np.repeat(one, counts[counts > 0]) for one in (hours, country, device, hostname))
    start = (hour + random.random(hour.size)) * 3600
    # Each user takes an app's release at some time after it is out.
    version = np.maximum(start / 86400 - random.exponential(DAYS_TO_UPDATE, hour.size), 0) // RELEASE_EVERY

    lengths = random.geometric(np.where(random.random(hour.size) < 0.5, 0.5, 0.08)) + 1
    session = np.repeat(np.arange(hour.size), lengths)
    place = np.arange(session.size) - np.repeat(lengths.cumsum() - lengths, lengths)
    name = np.where(place == 0, len(EVENTS), random.choice(len(EVENTS), session.size, p=list(EVENTS.values())))
    seconds = start[session] + place * random.exponential(25, hour.size)[session]

    db = duckdb.connect()
    numbers = {"country": country, "device": device, "hostname": hostname, "version": version}
    db.register(
        "numbers",
        {key: one[session] for key, one in numbers.items()} | {"session": session, "name": name, "seconds": seconds},
    )
    db.execute(
        """CREATE TABLE events AS SELECT
             ($first + seconds * 1e6)::BIGINT AS event_timestamp, $names[name + 1] AS event_name, session,
             $devices[device + 1][1] AS platform, $devices[device + 1][2] AS browser,
             $devices[device + 1][3] AS operating_system, $devices[device + 1][4] AS device_category,
             $countries[country + 1] AS country, $continents[country + 1] AS continent,
             if(platform = 'WEB', $hostnames[hostname + 1], NULL) AS hostname,
             if(platform = 'WEB', NULL, '2.' || version::INT) AS app_version
           FROM numbers WHERE seconds < $length""",
        {
            "first": int(FIRST.timestamp() * 1e6),
            "length": DAYS * 86400,
            "names": [*EVENTS, "session_start"],
            "devices": list(map(list, DEVICES)),
            "countries": list(COUNTRIES),
            "continents": [continent for continent, _, _ in COUNTRIES.values()],
            "hostnames": list(HOSTNAMES),
        },
    )
    return db


def write_export(db: duckdb.DuckDBPyConnection, path, kept="true") -> None:
    """One file in the export's schema, of the events for which `kept` holds."""
    db.execute(
        f"""COPY (SELECT
              strftime(make_timestamp(event_timestamp), '%Y%m%d') AS event_date, event_timestamp, event_name, platform,
              session::VARCHAR AS user_pseudo_id, {{'country': country, 'continent': continent}} AS geo,
              {{'category': device_category, 'operating_system': operating_system,
                'web_info': {{'browser': browser, 'hostname': hostname}}}} AS device,
              {{'version': app_version}} AS app_info
            FROM events WHERE {kept} ORDER BY event_timestamp) TO '{path}'"""
    )


def _rates(site, random):
    """Sessions by hour, country, device and hostname."""
    hours = np.arange(DAYS * 24)

    def drifting(shares):
        by_day = random.normal(0, DRIFT, (DAYS + 1, len(shares)))
        return np.exp([np.interp(hours / 24, range(DAYS + 1), one) for one in by_day.T]).T * shares

    local = hours[:, None] + [ahead for _, _, ahead in COUNTRIES.values()]
    countries = drifting([share for _, share, _ in COUNTRIES.values()]) * (1 - 0.8 * np.cos((local - 4) * np.pi / 12))
    is_weekend = (hours // 24 % 7 >= 5)[:, None]
    devices = drifting([share * (key[0] == "WEB" or site.has_apps) for key, share in DEVICES.items()])
    devices *= np.where(is_weekend & np.array([key[3] == "desktop" for key in DEVICES]), 0.7, 1)
    rates = np.einsum("hc,hd,hn->hcdn", countries, devices, drifting(list(HOSTNAMES.values())))
    rates *= (site.sessions_a_day * DAYS / rates.sum() * random.lognormal(0, DAY_NOISE, DAYS))[
        hours // 24, None, None, None
    ]

    # A newsletter brings the home country's phones to the magazine for a few hours.
    is_phone = np.array([key[0] == "WEB" and key[3] == "mobile" for key in DEVICES])
    for day in range(2, DAYS - 1, NEWSLETTER_EVERY):
        start = day * 24 + random.integers(7, 18)
        rates[start : start + 6, 0, is_phone, 2] *= 1 + 25 * np.exp(-np.arange(6) / 2)[:, None]
    return rates
