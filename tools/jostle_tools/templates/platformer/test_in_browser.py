"""`tabs` opens game.py in real Chromium tabs. A failure leaves screenshots in test-results/."""

CRATE = "body#0.0"  # the first moving body that set-up adds


def test_a_crate_that_one_tab_pushes_moves_in_the_other(tabs):
    ann, bob = tabs(2)
    start = ann.body(CRATE)

    with bob.holding("ArrowRight"):
        ann.wait_for_body(CRATE, lambda crate: crate.x > start.x + 1)

    assert bob.wait_for_rest(CRATE).x > start.x + 0.5
