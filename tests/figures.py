"""Prints docs/performance.md's figures of likeness, from the scenes that the tests assert on."""

from sync.authority import test_hand_over as hand_over
from sync.authority import test_tokens as tokens
from sync.contests import test_pushing_together as pushing
from sync.platforms import test_platforms as platforms
from sync.remote import test_motion as motion
from sync.replication import test_crowds as crowds

RTTS = (0.1, 0.25)


def row(what, measure, rtts=RTTS):
    print(f"| {what} | {' | '.join(measure(rtt) for rtt in rtts)} |", flush=True)


def ball(_):
    errors, lags = zip(*[motion.bouncing_ball(seed) for seed in range(10)], strict=True)
    return f"{max(errors) * 1000:.1f} mm RMS, {min(lags) * 1000:.0f} to {max(lags) * 1000:.0f} ms"


def head_on(rtt):
    speeds = [(5, 0), (5, -5), (6, -2), (6, 2)]
    return f"{max(tokens.head_on(pair, rtt=rtt) for pair in speeds):.2%}"


def push(run_up):
    def measure(rtt):
        games = [
            pushing.pushing_game(control=control, **layout)
            for name, layout in pushing.LAYOUTS.items()
            for control in pushing.CONTROLS
            if ("run" in name) == run_up
        ]
        shares = [a / b for game in games for a, b in [pushing.distances(game, ["Right"] * 2, rtt)]]
        return f"{min(shares):.0%} to {max(shares):.0%}"

    return measure


def alone(rtt):
    game = pushing.pushing_game([-9, -1.25], mass=4, ownership="fixed")
    shared, plain = pushing.distances(game, ["Up", "Right"], rtt)
    return f"{shared / plain:.0%}"


def planks(rtt):
    runs = [pushing.standing(pushing.plank_game(spring), rtt) for spring in (False, True)]
    angle = max(pushing.angle_error(*run) for run in runs)
    return f"{angle:.2f}°, {max(pushing.jitter(sim) for sim, _ in runs) * 1000:.1f} mm"


def jump(rtt):
    swings = [pushing.jump_swing(rtt, jumper)[0] for jumper in (0, 1)]
    return ", ".join(f"{shared:.1f}° ({plain:.1f}°)" for shared, plain in swings)


def smooth(rtt):
    runs = [hand_over.hand_over(rtt, how) for how in ("claim", "grab", "leave", "hide")]
    slowest, fastest, change = zip(*runs, strict=True)
    return f"{min(slowest):.2f} to {max(fastest):.2f}; {max(change):.2%}"


def contest(rtt):
    runs = [hand_over.contest(rtt, how)[1] for how in ("push", "jab", "claim")]
    return ", ".join(str(hand_over.most_changes_in_a_second(owners)) for owners in runs)


def lift(rtt):
    return "{:.1f} mm; {:.1f} mm; {:.1f} mm".format(*[1000 * x for x in platforms.ride(rtt)])


if __name__ == "__main__":
    row("Bouncing ball: drawn error, lag", ball, [0.1])
    row("Head-on hit", head_on)
    row("Two push, standing start", push(False))
    row("Two push, from a run", push(True))
    row("One pushes another's crate", alone)
    row("Planks", planks)
    row("Jump", jump)
    row("Hand-over", smooth)
    row("Contest", contest)
    row("Lone toucher", lambda rtt: f"{hand_over.lone_touchers_wait(rtt):.2f} s")
    row("Lift", lift)
    row("Collapse", lambda _: str(crowds.collapse(1000, 2, 256_000)), [0.1])
