// Takes the place of dev-line.js in a player's frame: the editor stands in for `jostle dev`.
import { run, seat } from "./start.js";

/** @param {(state: {version: string}) => void} onState */
export function openLine(onState) {
  seat.onRun = () => onState({ version: seat.latest().room });
  setTimeout(seat.onRun);
  return (/** @type {{text: string, error: boolean}} */ { text, error }) => seat.say(run, text, error);
}
