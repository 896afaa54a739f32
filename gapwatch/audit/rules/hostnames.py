"""Events from copies of the site that are for testing, and from sites that are someone else's."""

import re
from collections import Counter
from collections.abc import Iterator

from gapwatch.core import terms
from gapwatch.core.tally import OTHER, Rows, Tallies, Tally
from gapwatch.findings.standing import NEVER, About, Problem, Required, Result, StandingRules

HOSTS = Tally("hosts", Rows.EVENTS, f"host NOT IN {terms.NO_VALUES}", "LOWER(host)")
# In a subdomain, since a site's own name may well be dev.to or test-prep.com.
STAGING_WORD = re.compile(
    r"(?:^|[.-])(?:staging|stage|stg|dev|develop|test|testing|qa|uat|preview|preprod|sandbox)\d*[.-]"
)
STAGING_HOST = re.compile(
    r"^localhost$|^[\d.]+$|\.(?:local|localhost|test|internal)$|"
    r"\.(?:vercel\.app|netlify\.app|pages\.dev|ngrok(?:-free)?\.(?:io|app|dev)|shopifypreview\.com|wpengine\.com)$|"
    r"^gtm-msr\.appspot\.com$"
)
# Real visitors see a site's pages on these.
SERVES_THE_SITE = re.compile(r"\.translate\.goog$|\.myshopify\.com$|\.cdn\.ampproject\.org$")
# A domain with this share of the events is one of the site's own.
OWN_ABOVE = 0.2


class StagingHostnames(StandingRules):
    code = "staging_hostname"
    tallies = (HOSTS,)

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        hosts = tallies.by_label(HOSTS)
        staging = _staging(hosts)
        yield self.result(About("hosts"), staging, hosts.total(), (0, 0.05), HOSTS.of("LOWER(host)", staging))

    def problem(self, about: About) -> Problem:
        return Problem(
            title="events from staging hostnames",
            cases="events with a hostname",
            state="came from one that looks like a test copy",
            needs="hostnames in device.web_info.hostname or page_location",
            effect="Developers' visits and test orders count as real ones.",
            cause="The test copies use the live measurement ID.",
            fix="Fire the tag on the live hostnames only, or give the copies a property of their own.",
        )


class ForeignHostnames(StandingRules):
    code = "foreign_hostname"
    tallies = (HOSTS,)

    def audit(self, tallies: Tallies, required: Required) -> Iterator[Result]:
        hosts = tallies.by_label(HOSTS)
        live = hosts - _staging(hosts)
        del live[OTHER]
        by_name: Counter[str] = Counter()
        for host, count in live.items():
            by_name[_site_name(host)] += count
        own = {name for name, count in by_name.items() if count >= min(OWN_ABOVE * live.total(), max(by_name.values()))}
        foreign = Counter(
            {
                host: count
                for host, count in live.items()
                if not (_site_name(host) in own or SERVES_THE_SITE.search(host) or terms.PAYMENT_PAGE.search(host))
            }
        )
        yield self.result(About("hosts"), foreign, hosts.total(), (0.001, NEVER), HOSTS.of("LOWER(host)", foreign))

    def problem(self, about: About) -> Problem:
        return Problem(
            title="events from foreign hostnames",
            cases="events with a hostname",
            state="came from a domain other than the site's",
            needs="hostnames in device.web_info.hostname or page_location",
            effect="If the domain is not yours, another site's traffic or spam counts as your own.",
            cause="Someone has copied a page with its tag, or sends hits to the measurement ID.",
            fix="Fire the tag on your own hostnames only, and filter the others out of reports.",
        )


def _staging(hosts: Counter[str]) -> Counter[str]:
    """The busiest hostname is the live one, whatever it is called."""
    busiest = max(hosts, key=hosts.__getitem__, default=None)
    return Counter(
        {
            host: count
            for host, count in hosts.items()
            if host != busiest and (STAGING_HOST.search(host) or STAGING_WORD.search(terms.DOMAIN.sub("", host)))
        }
    )


def _site_name(host: str) -> str:
    """Such as "example" for both www.example.com and example.de."""
    domain = terms.DOMAIN.search(host)
    return domain[0].partition(".")[0] if domain else host
