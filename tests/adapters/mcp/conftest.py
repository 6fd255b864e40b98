import pytest

pytest.importorskip("mcp", reason="the mcp extra is not installed")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(params=["2025-11-25", "2026-07-28"])
def revision(request):
    return request.param
