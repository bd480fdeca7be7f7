from unispace.report import progress


def test_a_log_estimates_the_time_left_from_the_stages_own_pace(monkeypatch, capsys):
    clock = iter([1, 2, 21, 101])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.progress_display(always=True) as show:
        for done in (0, 1, 2, 10):
            show("Neighbours", done, 10)
    assert capsys.readouterr().err.splitlines() == [
        "Neighbours: 0 of 10",
        "Neighbours: 2 of 10, about 0:01:20 left",
        "Neighbours: 10 of 10",
    ]


def test_nothing_is_printed_unasked_where_there_is_no_terminal(capsys):
    with progress.progress_display() as show:
        show("Outliers", 0, 3)
    assert capsys.readouterr().err == ""
