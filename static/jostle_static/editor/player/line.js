// Takes the place of dev-line.js in a player's frame: the editor stands in for `jostle dev`.
import { run, seat, settled } from "./start.js";

/** @param {(state: {version: string}) => void} onState */
export function openLine(onState) {
  seat.onRun = () => settled.then(() => onState({ version: seat.latest().room }));
  seat.onRun();
  return (/** @type {{text: string, error: boolean}} */ { text, error }) => seat.say(run, text, error);
}
