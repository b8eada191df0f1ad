// Calls a Driver as worker.js does, and times each call from outside, so that crossing is counted.
self.benchCalls = (driver, send) => {
  const names = "join opened receive retry_at advance outgoing render news".split(" ");
  const python = Object.fromEntries(names.map((name) => [name, driver[name].copy()]));
  const spent = {};
  send = send.copy();

  function timed(part, action) {
    const began = performance.now();
    const result = action();
    spent[part] = (spent[part] ?? 0) + performance.now() - began;
    return result;
  }

  function copyAndFree(bytes) {
    const copy = bytes?.toJs();
    bytes?.destroy();
    return copy;
  }

  function sendAll() {
    for (let frame; (frame = timed("driver", () => copyAndFree(python.outgoing()))); ) send(frame);
  }

  function passOn(now) {
    sendAll();
    const news = JSON.parse(timed("driver", () => python.news(now)) ?? "{}");
    if (news.error) throw new Error(news.error.traceback);
  }

  return {
    open(now, spectate = false) {
      python.join("", "", "", spectate);
      python.opened(now);
      passOn(now);
    },
    receive(bytes, now) {
      const data = bytes.toJs();
      timed("receive", () => python.receive(data, now));
      sendAll();
    },
    // One timer and one painted frame, as on a 60 Hz screen.
    step(now) {
      timed("advance", () => (python.advance(now), python.retry_at()));
      passOn(now);
      timed("render", () => (python.advance(now), copyAndFree(python.render(now, 900, 600))));
      passOn(now);
    },
    takeTimes() {
      const text = JSON.stringify(spent);
      for (const part in spent) spent[part] = 0;
      return text;
    },
  };
};
