"""Google's command-line tools, which act as the person who is logged in to them."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import stamina

from gapwatch.core.errors import GapwatchError, UsageError
from gapwatch.setup.grant.needs import Need, Resource

# A new account takes up to a minute to be known everywhere.
NEW_ACCOUNT_SECONDS = 90
NOT_YET_KNOWN = "does not exist"


class ToolError(GapwatchError):
    """A tool's command failed. Its fix is the command, for someone with more rights to run."""


@dataclass(frozen=True)
class Tools:
    """Runs `gcloud` and `bq` for a project. With `show`, what would change anything is shown instead."""

    project: str
    show: Callable[[str], None] | None = None

    def ask(self, *command: str) -> str:
        program = shutil.which(command[0])
        if program is None:
            raise UsageError(
                f"{command[0]} is not installed.", "Install the Google Cloud CLI, and run `gcloud auth login`."
            )
        ran = subprocess.run(
            [program, *command[1:]], capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
        )
        if ran.returncode:
            raise ToolError(
                " ".join((ran.stderr or ran.stdout).split())[:300], f"Its owner can run: {shlex.join(command)}"
            )
        return ran.stdout

    def change(self, *command: str) -> None:
        if self.show:
            return self.show(shlex.join(command))
        for attempt in stamina.retry_context(_is_too_early, attempts=None, timeout=NEW_ACCOUNT_SECONDS):
            with attempt:
                self.ask(*command)
        return None

    def has_account(self, account: str) -> bool:
        listed = self.ask(
            "gcloud", "iam", "service-accounts", "list", f"--project={self.project}", "--format=value(email)"
        )
        return account in listed.split()

    def grant(self, need: Need, account: str) -> None:
        """Each of these leaves a role that is already there as it is."""
        member = f"serviceAccount:{account}"
        binding = (f"--member={member}", f"--role={need.role}")
        if need.resource is Resource.PROJECT:
            self.change("gcloud", "projects", "add-iam-policy-binding", need.name, *binding, "--condition=None")
        elif need.resource is Resource.BUCKET:
            self.change("gcloud", "storage", "buckets", "add-iam-policy-binding", f"gs://{need.name}", *binding)
        else:
            bq = ("bq", "--headless", f"--project_id={self.project}")
            if need.beside:
                location = json.loads(self.ask(*bq, "--format=json", "show", _as_bq_writes(need.beside)))["location"]
                self.change(*bq, f"--location={location}", "mk", "--force", "--dataset", _as_bq_writes(need.name))
            self.change(
                *bq, "query", "--use_legacy_sql=false", f'GRANT `{need.role}` ON SCHEMA `{need.name}` TO "{member}"'
            )


def _is_too_early(error: BaseException) -> bool:
    return isinstance(error, ToolError) and NOT_YET_KNOWN in error.cause and "gserviceaccount" in error.cause


def _as_bq_writes(dataset: str) -> str:
    return ":".join(dataset.rsplit(".", 1))
