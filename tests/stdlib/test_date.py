import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees

TIMES = st.integers(-864 * 10**13, 864 * 10**13) | st.integers(0, 2 * 10**12)
FIELDS = st.lists(
    st.integers(-400, 3000) | st.sampled_from(["NaN", 1.9, "undefined"]), min_size=1, max_size=7
)
SETTERS = st.sampled_from(["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"])


@settings(max_examples=40)
@given(TIMES, SETTERS, FIELDS)
def test_fields_carry_over_as_in_quickjs(start, setter, fields):
    given = ", ".join(map(str, fields))
    assert_agrees(f"""
        const date = new Date({start});
        return [date.toISOString(), date.toUTCString(), date.getUTCDay(), date.setUTC{setter}({given}),
          Date.UTC({given})]""")


def test_a_setter_can_make_a_date_invalid_and_only_a_year_revives_it():
    source = """const date = new Date(0);
        [() => date.setMonth(NaN), () => date.setDate(2), () => date.setFullYear(2024)]
          .map(change => (change(), date.toJSON()))"""
    assert value(source) == [None, None, "2024-01-01T00:00:00.000Z"]


@settings(max_examples=40)
@given(TIMES)
def test_an_iso_string_reads_back(start):
    assert value(f"Date.parse(new Date({start}).toISOString())") == start


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-03", "2024-03-01T00:00:00.000Z"),
        ("2024-02-31", "2024-03-02T00:00:00.000Z"),
        ("2024-03-05T10:00:00.123456-00:30", "2024-03-05T10:30:00.123Z"),
        ("2024-03-05 10:00:00 +0530", "2024-03-05T04:30:00.000Z"),
        ("2024-3-5", "2024-03-05T00:00:00.000Z"),
        ("2024/03/05 24:00", "2024-03-06T00:00:00.000Z"),
        ("3/5/24, 12:07 AM", "2024-03-05T00:07:00.000Z"),
        ("Tuesday, March 5, 2024 3:04 pm EST", "2024-03-05T20:04:00.000Z"),
        ("Tue Mar 05 2024 10:00:00 GMT+0100 (Central European Time)", "2024-03-05T09:00:00.000Z"),
        ("05-Mar-99", "1999-03-05T00:00:00.000Z"),
        ("March 2024", "2024-03-01T00:00:00.000Z"),
        ("Mar 5", "2001-03-05T00:00:00.000Z"),
        ("March 5th, 2024", None),
        ("25/12/2024", None),
        ("2024-03-05T25:00", None),
        ("-000000-03-31T00:45Z", None),
        ("", None),
    ],
)
def test_text_is_read_as_node_reads_it(text, iso):
    assert value(f"new Date({text!r}).toJSON()") == iso


def test_local_time_is_utc():
    source = (
        "const date = new Date(2024, 2, 5, 14); [String(date), date.getUTCHours(), date.getTimezoneOffset()]"
    )
    assert value(source) == ["Tue Mar 05 2024 14:00:00 GMT+0000 (Coordinated Universal Time)", 14, 0]


def test_now_is_the_hosts_time_in_whole_milliseconds():
    now = value("Date.now()")
    assert isinstance(now, int)
    assert abs(now / 1000 - time.time()) < 3600


def test_huge_input_gives_an_invalid_date():
    source = "[new Date('1 '.repeat(1e6)), new Date(1e308, 1e308), new Date(0, 0, 1e308, 1e308)].map(String)"
    assert value(source) == ["Invalid Date"] * 3


def test_an_invalid_date_has_no_iso_string():
    assert "RangeError: Invalid time value" in error("new Date('soon').toISOString()")["message"]
