from tests.programs import error, value


def test_listeners_run_once_in_order_and_the_first_reason_stays():
    source = """const controller = new AbortController(), { signal } = controller, heard = []
        const removed = () => heard.push("removed")
        signal.addEventListener("abort", event => heard.push(event.target.reason))
        signal.addEventListener("abort", removed)
        signal.onabort = () => heard.push("onabort")
        signal.removeEventListener("abort", removed)
        const before = signal.aborted
        controller.abort("first"); controller.abort("second")
        return [before, signal.aborted, signal.reason, heard]"""
    assert value(source) == [False, True, "first", ["first", "onabort"]]


def test_the_default_reason_is_an_abort_error():
    source = """try { AbortSignal.abort().throwIfAborted() }
        catch (e) { return [e.name, e.code, e instanceof DOMException, e instanceof Error] }"""
    assert value(source) == ["AbortError", 20, True, True]


def test_any_follows_a_timeout():
    source = """const signal = AbortSignal.any([new AbortController().signal, AbortSignal.timeout(1)])
        await new Promise(done => signal.addEventListener("abort", done, { once: true }))
        return signal.reason.name"""
    assert value(source) == "TimeoutError"


def test_a_listener_s_error_is_not_caught_by_whoever_aborts():
    source = """const controller = new AbortController()
        controller.signal.onabort = () => { throw new Error("from the listener") }
        try { controller.abort() } catch { return "caught" }
        await new Promise(done => setTimeout(done))"""
    assert "from the listener" in error(source)["message"]


def test_a_dom_exception_has_the_name_that_it_is_given():
    assert value("return String(new DOMException('gone', 'NotFoundError'))") == "NotFoundError: gone"
