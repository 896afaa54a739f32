"""Making the account, and granting it each role."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from gapwatch.config.root import Config
from gapwatch.core.errors import GapwatchError
from gapwatch.core.progress import Progress
from gapwatch.setup.grant.gcloud import ToolError, Tools
from gapwatch.setup.grant.needs import Need, apis, needs

ACCOUNT_NAME = "gapwatch"


@dataclass
class Granted:
    """The account, and for each role the reason that it could not be granted, if any."""

    account: str
    roles: dict[Need, GapwatchError | None] = field(default_factory=dict)
    key_error: GapwatchError | None = None

    @property
    def errors(self) -> list[GapwatchError]:
        return list(filter(None, [*self.roles.values(), self.key_error]))


def grant(config: Config, tools: Tools, reporting: Collection[str], key: Path | None, progress: Progress) -> Granted:
    """A client's refusal stops nothing else. A key file that exists is kept."""
    wanted, in_project = needs(config, reporting), f"--project={tools.project}"
    domain, _, project = tools.project.rpartition(":")
    granted = Granted(f"{ACCOUNT_NAME}@{'.'.join(filter(None, (project, domain)))}.iam.gserviceaccount.com")
    tools.change("gcloud", "services", "enable", *apis(config), in_project)
    if not tools.has_account(granted.account):
        tools.change("gcloud", "iam", "service-accounts", "create", ACCOUNT_NAME, in_project)
    for done, need in enumerate(wanted):
        progress("Granting", done, len(wanted))
        try:
            tools.grant(need, granted.account)
            granted.roles[need] = None
        except ToolError as error:
            granted.roles[need] = error
    if key and not (key.exists() and key.stat().st_size):
        try:
            tools.change(
                "gcloud",
                "iam",
                "service-accounts",
                "keys",
                "create",
                str(key.absolute()),
                f"--iam-account={granted.account}",
                in_project,
            )
        except ToolError as error:
            granted.key_error = GapwatchError(
                f"No key was made. {error.cause}",
                "If your organisation forbids keys, run gapwatch on a VM or on Cloud Run, as this account.",
            )
    return granted
