"""The demo's week, scene by scene. Each runs a command's own workflow and printing, with the clock set back."""

import shlex
import shutil
import sysconfig
from dataclasses import dataclass
from datetime import datetime

from rich.panel import Panel
from rich.rule import Rule
from rich.text import Text

from gapwatch.alerts.message_parts import Tone
from gapwatch.alerts.working import work_on
from gapwatch.audit import output as audit
from gapwatch.audit.run import audit_all
from gapwatch.check import output as check
from gapwatch.check.diagnose import output as diagnose
from gapwatch.check.diagnose.run import diagnose as run_diagnose
from gapwatch.check.run import check as run_check
from gapwatch.config.root import Config
from gapwatch.config.watched import Property
from gapwatch.core import output, terminal
from gapwatch.core.progress import unreported
from gapwatch.core.text import local_time
from gapwatch.core.time import DAY, MINUTE
from gapwatch.demo.reports_api import reports_api
from gapwatch.demo.scenario import ZONE, Scenario
from gapwatch.fill import output as fill
from gapwatch.fill.run import run_all as run_fill
from gapwatch.incidents import records
from gapwatch.incidents.by_hand import acknowledge
from gapwatch.incidents.incident import Comment
from gapwatch.realtime import page as realtime_page
from gapwatch.realtime.run import count_day
from gapwatch.reconcile import outcomes
from gapwatch.reconcile import output as reconcile
from gapwatch.recover import output as recover
from gapwatch.recover.run import RecoverOptions, recover_incident
from gapwatch.reports import document, history
from gapwatch.reports import run as incident_report
from gapwatch.status import page as status_page
from gapwatch.status.output import print_review
from gapwatch.status.run import review

ROWS_SHOWN = 3
WIDTH = 80
BORDERS = {Tone.CRITICAL: "red", Tone.WARNING: "yellow", Tone.GOOD: "green", Tone.NEUTRAL: "blue"}


@dataclass
class Story:
    stage: Scenario
    now: datetime

    @property
    def config(self) -> Config:
        return self.stage.config

    @property
    def acme(self) -> Property:
        return self.config.properties[0]

    def play(self) -> None:
        output.say("A week at acme, a made-up shop in New York. Nothing leaves this machine.")
        self._healthy()
        incident_id = self._collection()
        self._revenue(incident_id)
        self._processing()
        self._one_browser()
        self._broken_data()
        self._reporting()
        self._everyday()
        self._review()
        self._afterwards()

    def _healthy(self) -> None:
        _scene("A healthy hour", "Cron runs `gapwatch check` every 5 minutes, and Slack hears nothing.")
        for minutes in range(0, 60, 5):
            self._check(self.stage.at(6, "13:05") + minutes * MINUTE, is_shown=minutes == 55)

    def _collection(self) -> str:
        _scene("Collection fails", "At 14:00 the tagging server stops passing hits to GA4. It is fixed at 17:30.")
        self._check_until_told(self.stage.at(6, "14:05"))
        at = self._run(self.stage.at(6, "15:10"), "diagnose")
        diagnose.print_diagnosis(self.config, run_diagnose(self.config, [self.acme], at)[0])
        self._check_until_told(self.stage.at(6, "17:35"))
        return records.history(self.config, None)[0].id

    def _revenue(self, incident_id: str) -> None:
        _scene("Getting the revenue back", "The next day, the daily table confirms the loss.")
        at = self.stage.at(5, "15:00")
        self._check(at, is_shown=False)
        self._run(at, f"reconcile --incident {incident_id}")
        reconcile.print_one(outcomes.reconcile_incident(self.config, incident_id, None, at, unreported), ROWS_SHOWN)
        self._run(at, f"recover --incident {incident_id}")
        recover.print_summary(recover_incident(self.config, incident_id, None, at, RecoverOptions()), most=0)
        self._run(at, f"incidents report {incident_id} --html incident.html")
        report = incident_report.load_report_data(self.config, incident_id, at)
        texts = incident_report.texts_to_paste(self.config, report)
        output.write_page(self.stage.folder / "incident.html", lambda: document.page(report, texts))

    def _processing(self) -> None:
        _scene("Processing is late", "The stream is normal, but a daily table does not come.")
        self.stage.shop.held.add(self.stage.today - 5 * DAY)
        self._check(self.stage.at(4, "23:30"))
        self.stage.shop.held.clear()
        self._check(self.stage.at(3, "09:00"))

    def _one_browser(self) -> None:
        _scene("One browser breaks", "At 13:00 a release breaks the tag's script on Safari alone.")
        self._check_until_told(self.stage.at(3, "13:05"))
        self._check(self.stage.at(3, "17:05"), is_shown=False)

    def _broken_data(self) -> None:
        _scene("The data breaks", "From 10:00 to 10:55 purchases lose their value. Their number is as usual.")
        self._check_until_told(self.stage.at(2, "10:05"))
        self._check(self.stage.at(2, "14:00"), is_shown=False)
        _scene("What has always been wrong", "A monitor sees only change. An audit looks at the set-up as it stands.")
        at = self._run(self.stage.at(2, "14:30"), "audit acme --html audit.html")
        (audited,) = audit_all(self.config, [self.acme], 7, at, lambda _: None)
        audit.print_audit(audited, only_faults=True)
        output.write_page(self.stage.folder / "audit.html", lambda: audit.page(audited))

    def _reporting(self) -> None:
        _scene("Reporting lags", "The export is whole, but GA4's own reports are empty.")
        for at, reported_until in (
            (self.stage.at(2, "15:00"), self.stage.at(2, "00:00")),
            (self.stage.at(2, "19:00"),) * 2,
        ):
            with reports_api(self.stage.shop.traffic, reported_until) as url:
                asking = {
                    "endpoints": self.config.endpoints.model_copy(update={"analytics_data": url}),
                    "properties": (self.acme.model_copy(update={"ga4_api": True}),),
                }
                self._check(at, config=self.config.model_copy(update=asking))

    def _everyday(self) -> None:
        _scene("On a good day", "Ad blockers still hide some orders. `fill` can send them, once approved.")
        at = self._run(self.stage.at(1, "21:00"), "fill run acme")
        fill.print_run(run_fill(self.config, [self.acme], at, output.say)[0][0], ROWS_SHOWN)
        self._run(at, "realtime acme --html realtime.html")
        day = count_day(self.config, self.acme, at)
        output.write_page(self.stage.folder / "realtime.html", lambda: realtime_page.page(day))

    def _review(self) -> None:
        _scene("The week, for every client", "The agency has two more, and one of them has a fault now.")
        for shop in (self.stage.shop, *self.stage.others):
            shop.publish(self.now)
        run_check(self.config, self.config.properties, self.now, lambda _: None)
        if any(not one.resolved_at for one in records.history(self.config, ["outdoors"])):
            self._run(self.now, "incidents ack outdoors --by on-call")
            comment = Comment("on-call")
            done, _ = work_on(self.config, "outdoors", acknowledge, comment, self.now, lambda _: None, by_name=True)
            history.print_done(done)
        self._run(self.now, "status --html status.html")
        found = review(self.config, self.config.watched, 7, self.now)
        print_review(found)
        output.write_page(self.stage.folder / "status.html", lambda: status_page.page(found))

    def _afterwards(self) -> None:
        _scene("Your turn", "Open the four pages, or try these. (In half an hour the export goes stale.)")
        during = (self.stage.outage.start + 90 * MINUTE).astimezone(ZONE)
        print()
        if not shutil.which("gapwatch"):
            print(f'  export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"')
        print(f"  cd {shlex.quote(str(self.stage.folder))}")
        past = (f"diagnose acme --at {during:%Y-%m-%dT%H:%M}", f"gate acme --date {during:%Y-%m-%d}", "backtest acme")
        for command in (*past, "incidents list", "doctor"):
            print(f"  gapwatch {command}")

    def _run(self, at: datetime, command: str) -> datetime:
        self.stage.shop.publish(at)
        output.draw(Text.assemble((f"\n{local_time(at, ZONE)} ", "dim"), (f"$ gapwatch {command}", "bold")))
        return at

    def _check(self, at: datetime, *, is_shown: bool = True, config: Config | None = None) -> bool:
        """Whether Slack was told anything. A run that tells is always shown."""
        config, messages = config or self.config, list[str]()
        self.stage.shop.publish(at)
        run = run_check(config, config.properties[:1], at, messages.append)
        if is_shown or messages:
            self._run(at, "check")
            check.print_summary(run.checked)
        for message in messages:
            output.draw(_as_in_slack(message))
        return bool(messages)

    def _check_until_told(self, first: datetime) -> None:
        any(self._check(first + minutes * MINUTE, is_shown=False) for minutes in range(0, 120, 5))


def _scene(title: str, what_happens: str) -> None:
    output.draw("", Rule(Text(title, "bold"), align="left", style="dim"), width=min(terminal.prose_width(), WIDTH))
    output.say(what_happens)


def _as_in_slack(message: str) -> Panel:
    width = min(terminal.prose_width(), WIDTH)
    # Less the borders, and the second cell of the first line's sign.
    text = Text(terminal.wrapped(message.strip(), width - 5))
    text.highlight_regex(r"(?m)\A.*|^(?:Data|Next|Orders|For the client):", "bold")
    text.highlight_regex(terminal.COMMAND, "cyan")
    return Panel(text, title="Slack", title_align="left", width=width, border_style=BORDERS[Tone(message[0])])
