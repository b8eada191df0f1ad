"""`tabs` opens game.py in real Chromium tabs. A failure leaves screenshots in test-results/."""

BLOCK = "body#0.2"  # the third moving body that set-up adds


def test_a_block_that_one_tab_lifts_rises_in_the_other(tabs):
    ann, bob = tabs(2)

    with bob.dragging(BLOCK):
        bob.point((0, 3))
        ann.wait_for_body(BLOCK, lambda block: block.y > 2)

    ann.wait_for_body(BLOCK, lambda block: block.y < 0)  # let go, it falls
