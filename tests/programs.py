"""Running a program from a test, through the public API."""

from codemode import CodeMode, Limits

_MODE = CodeMode([], limits=Limits(timeout_ms=20_000))


def outcome(source, **limits):
    """The run's result, as JSON data."""
    mode = CodeMode([], limits=Limits(**limits)) if limits else _MODE
    return mode.run_sync(source).to_json()


def value(source):
    """What a program that must succeed gives."""
    result = outcome(source)
    assert result["ok"], result["error"]
    return result["value"]


def error(source, **limits):
    """The diagnostic of a program that must fail."""
    result = outcome(source, **limits)
    assert not result["ok"], result
    return result["error"]
