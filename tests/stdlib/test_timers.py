from tests.programs import error, value


def test_microtasks_run_first_and_timers_in_the_order_of_their_delays():
    source = """const order = [], note = name => { order.push(name) }
        setTimeout(note, 3, "three"); setTimeout(note, 1, "one"); setTimeout(note, 0, "zero")
        setImmediate(note, "immediate"); queueMicrotask(() => note("microtask"))
        await new Promise(done => setTimeout(done, 3))
        return order"""
    assert value(source) == ["microtask", "immediate", "one", "zero", "three"]


def test_a_cleared_timer_never_fires():
    source = """let fired = false
        clearTimeout(setTimeout(() => { fired = true })); clearTimeout(undefined)
        await new Promise(done => setTimeout(done, 2))
        return fired"""
    assert value(source) is False


def test_an_interval_repeats_until_it_clears_itself():
    source = """let turns = 0
        await new Promise(done => {
            const id = setInterval(() => { if (++turns === 3) { clearInterval(id); setTimeout(done, 3) } })
        })
        return turns"""
    assert value(source) == 3


def test_a_timer_set_after_long_work_still_waits_its_whole_delay():
    source = """while (performance.now() < 10);
        const start = performance.now()
        await new Promise(done => setTimeout(done, 5))
        return performance.now() - start"""
    assert value(source) > 4.99


def test_a_timer_alone_keeps_nothing_alive():
    assert value("setInterval(() => {}, 1); setTimeout(() => {}, 1e9); return 1") == 1


def test_a_callback_must_be_a_function():
    assert "must be of type function" in error("setTimeout('code')")["message"]


def test_a_callback_that_throws_fails_the_run():
    source = "setTimeout(() => { throw new Error('late') }); await new Promise(done => setTimeout(done, 50))"
    assert "late" in error(source)["message"]
