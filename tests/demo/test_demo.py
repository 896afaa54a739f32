def test_the_demo_plays_each_mode_and_leaves_a_folder_to_play_with(gapwatch, tmp_path):
    # Just after midnight in New York, in a week in which the clocks went back.
    now = "2026-11-04T05:10Z"
    ran = gapwatch("demo", at=now, code=0)
    text = " ".join(ran.out.replace("│", " ").split())
    for part in (
        "acme: healthy",
        "acme: no events since 14:00",
        "acme: recovered at 17:30",
        "acme: processing",
        "acme: no events from Safari since 13:00",
        "acme: purchases with no value since 10:",
        "FAIL Purchases with no items",
        "acme: reporting",
        "GA4 lacks",
        "sgtm",
        "daily export for",
        "planned",
        "owner: on-call",
        "1 with an open incident, 1 had an incident, 1 healthy",
    ):
        assert part in text
    assert ran.out.count("─ Slack ─") == 10
    assert (ran.out.count("\n#"), ran.err) == (6, "")
    folder = tmp_path / "gapwatch-demo"
    assert all((folder / page).stat().st_size > 10_000 for page in ("incident.html", "realtime.html", "status.html"))
    assert "Purchases with no items" in (folder / "audit.html").read_text()
    assert "acme: healthy" in gapwatch("check", "-c", folder / "gapwatch.yaml", at=now, code=0).out


def test_the_demo_never_clears_a_folder_that_is_not_its_own(gapwatch, tmp_path):
    (tmp_path / "export").mkdir()
    assert "not the demo's" in gapwatch("demo", ".", code=2).err
    assert (tmp_path / "export").is_dir()
