// Ticks Python's watchdog, which stops a function of the author's that never returns.
//
// Python looks in its interrupt buffer every 50 calls or turns of a loop. Another thread could
// write there only on a cross-origin isolated site. So this buffer is a getter that reads the clock.

const TICK_MS = 50; // As in _authoring/watchdog.py.
const SIGINT = 2;
// Raising it reads the clock less often, and is later to notice a loop with slow turns.
const LOOKS_PER_READING = 8;

let due = 0;

/** Called as Python is entered, so that work which ends in time is never interrupted. */
export function feedWatchdog() {
  due = performance.now() + TICK_MS;
}

/** @param {any} pyodide */
export function startWatchdog(pyodide) {
  pyodide.runPython(`
import _signal, jostle._authoring.watchdog
_signal.signal(_signal.SIGINT, jostle._authoring.watchdog.watchdog.tick)
`);
  let looks = 0;
  pyodide.setInterruptBuffer({
    get 0() {
      if (++looks < LOOKS_PER_READING) return 0;
      looks = 0;
      if (performance.now() < due) return 0;
      feedWatchdog();
      return SIGINT;
    },
    set 0(_) {},
  });
}
