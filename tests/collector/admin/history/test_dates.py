from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_cli.errors import CommandError
from roster_collector.admin.history.dates import end_of, start_of
from roster_collector.values import iso

NOW = int(datetime(2025, 9, 18, 10, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    "text",
    [
        *("2025-09-17", " 2025/9/17 ", "20250917", "17.09.2025", "17/9/2025", "9/17/2025"),
        *("17 Sep 2025", "17-SEP-2025", "September 17th, 2025", "Wed, 17 Sept 2025", "Yesterday"),
    ],
)
def test_a_day_runs_from_its_first_second_to_its_last(text):
    assert iso(start_of(text, NOW)) == "2025-09-17T00:00:00Z"
    assert iso(end_of(text, NOW)) == "2025-09-17T23:59:59Z"


@pytest.mark.parametrize(
    "text",
    [
        "2025-09-17T12:30Z",
        "2025-09-17 14:30+02:00",
        "17 Sep 2025 14:30 UTC+2",
        "9/17/2025 12:30 pm",
    ],
)
def test_a_time_is_exact(text):
    assert iso(start_of(text, NOW)) == iso(end_of(text, NOW)) == "2025-09-17T12:30:00Z"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2025", "could be 2025-01-02 or 2025-02-01"),
        ("1.2.2025", "could be"),
        ("17 Sep 2025 10:00 CST", "several zones"),
        *((text, "not a whole date") for text in ("17/09/25", "Sep 2025", "17 Sep", "2025-02-30")),
        *((text, "not a whole date") for text in ("2025-13-01", "soon", "9" * 500, "\0")),
    ],
)
def test_what_could_mean_two_things_or_nothing_is_refused(text, cause):
    with pytest.raises(CommandError, match=cause):
        end_of(text, NOW)


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y", "%d.%m.%y"]),
)
def test_a_date_is_read_rightly_or_not_at_all(day, style):
    try:
        assert iso(start_of(day.strftime(style), NOW))[:10] == day.isoformat()
    except CommandError:
        assert style == "%d.%m.%y" or ("/" in style and day.day <= 12)


@given(st.text("0123456789 -/.:+TZapmSeUC", max_size=30))
def test_any_text_gives_a_time_or_a_message(text):
    try:
        assert start_of(text, NOW) <= end_of(text, NOW)
    except CommandError as error:
        assert "give" in str(error)
