"""Stands in for `gcloud`, `bq` and `docker`. It keeps a project's state in a file, and refuses what they would."""

import json
import os
import re
import sys
from pathlib import Path

# The API that each group of commands needs.
APIS = {"run": "run", "scheduler": "cloudscheduler", "artifacts": "artifactregistry", "secrets": "secretmanager"}
KINDS = (
    "iam service-accounts",
    "storage buckets",
    "artifacts repositories",
    "secrets",
    "run jobs",
    "scheduler jobs",
    "projects",
)


class FakeCloud:
    """Puts the three programs first on the PATH. `denied` names resources whose policy the user may not change."""

    def __init__(self, folder, monkeypatch, datasets, denied=()):
        self.file = folder / "cloud.json"
        made = {f"datasets {name}": location for name, location in datasets.items()}
        self.file.write_text(
            json.dumps({"made": made, "denied": list(denied), "apis": [], "roles": [], "unknown_for": 0})
        )
        (folder / "bin").mkdir()
        for name in ("gcloud", "bq", "docker"):
            (folder / "bin" / name).write_text(
                f'#!/bin/sh\nexec "{sys.executable}" -SI "{__file__}" "{self.file}" {name} "$@"\n'
            )
            (folder / "bin" / name).chmod(0o755)
        monkeypatch.setenv(
            "PATH", os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        )

    @property
    def state(self):
        return json.loads(self.file.read_text())

    def holders(self, role):
        """The resources on which the role has been granted."""
        return {resource for resource, granted in self.state["roles"] if granted == f"roles/{role}"}


def bind(state, resource, role, member):
    if resource in state["denied"]:
        sys.exit(f"ERROR: PERMISSION_DENIED on {resource}")
    account = member.removeprefix("serviceAccount:")
    if state["unknown_for"] or f"iam service-accounts {account}" not in state["made"]:
        state["unknown_for"] = max(state["unknown_for"] - 1, 0)
        sys.exit(f"ERROR: INVALID_ARGUMENT: Service account {account} does not exist.")
    if [resource, role] not in state["roles"]:
        state["roles"].append([resource, role])


def gcloud(state, words, options):
    made, line = state["made"], " ".join(words)
    project = options.get("project") or os.environ.get("CLOUDSDK_CORE_PROJECT")
    if words[0] in APIS and f"{APIS[words[0]]}.googleapis.com" not in state["apis"]:
        sys.exit("ERROR: SERVICE_DISABLED")
    if line.startswith("services enable"):
        state["apis"] = sorted({*state["apis"], *words[2:]})
    elif line == "iam service-accounts list":
        print(*(key.split()[-1] for key in made if key.startswith("iam ")), sep="\n")
    elif line.startswith("iam service-accounts keys create"):
        Path(words[-1]).write_text(f"key {os.getpid()}")
    elif line.startswith("secrets versions add"):
        made[f"secrets {words[-1]}"].append(sys.stdin.read())
    elif not line.startswith("auth configure-docker"):
        kind = next(kind for kind in KINDS if line.startswith(kind))
        name = f"{words[-1]}@{project}.iam.gserviceaccount.com" if kind.startswith("iam") else words[-1]
        act(state, kind, words[len(kind.split())], name, options)


def act(state, kind, verb, name, options):
    made, key = state["made"], f"{kind} {name}"
    if verb == "create" and key in made:
        sys.exit("ERROR: ALREADY_EXISTS")
    if verb not in ("create", "deploy") and kind != "projects" and key not in made:
        sys.exit("ERROR: NOT_FOUND")
    if verb == "add-iam-policy-binding":
        bind(state, name, options["role"], options["member"])
    elif verb != "describe":
        made[key] = [] if kind == "secrets" else options
        # A new account is not known everywhere at once.
        state["unknown_for"] += kind.startswith("iam")


def bq(state, words, options):
    key = f"datasets {words[-1].replace(':', '.')}"
    if words[0] == "show":
        print(json.dumps({"location": state["made"][key]}))
    elif words[0] == "mk":
        if key in state["made"] and "force" not in options:
            sys.exit("Already Exists")
        state["made"].setdefault(key, options.get("location", "US"))
    else:
        role, dataset, member = re.fullmatch(r'GRANT `(.+)` ON SCHEMA `(.+)` TO "(.+)"', words[1]).groups()
        if f"datasets {dataset}" not in state["made"]:
            sys.exit("Not found: Dataset")
        bind(state, dataset, role, member)


def parse(arguments):
    words, options, rest = [], {}, iter(arguments)
    for argument in rest:
        name, has_value, value = argument.removeprefix("--").partition("=")
        if not argument.startswith("--"):
            words.append(argument)
        elif has_value or name in ("headless", "force", "dataset", "quiet", "uniform-bucket-level-access"):
            options[name] = value
        else:
            options[name] = next(rest)
    return words, options


if __name__ == "__main__":
    file, program, *arguments = sys.argv[1:]
    kept = json.loads(Path(file).read_text())
    try:
        if program != "docker":
            {"gcloud": gcloud, "bq": bq}[program](kept, *parse(arguments))
    finally:
        Path(file).write_text(json.dumps(kept))
