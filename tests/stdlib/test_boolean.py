from tests.stdlib.peer import assert_agrees, programs


@programs(
    calling_converts='return [0, -0, NaN, "", "0", 0n, 1n, null, undefined, [], {}].map(Boolean)',
    a_box_is_true_whatever_it_holds="""
        const box = new Boolean(false);
        return [!!box, box.valueOf(), `${box}`, attempt(() => box.valueOf.call(0))]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)
