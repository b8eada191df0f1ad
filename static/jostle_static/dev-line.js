// The line to `jostle dev`. It outlasts a restart of the command.
import { base } from "./session.js";

const RETRY_MS = 500;
const MOST_WAITING = 1000;

// `onState` gets the server's state, or null while it is away. Returns a function that sends.
export function openLine(onState) {
  const waiting = [];
  let socket;
  function connect() {
    socket = new WebSocket(new URL("dev", base).href.replace(/^http/, "ws"));
    socket.onopen = () => waiting.splice(0).forEach((text) => socket.send(text));
    socket.onmessage = ({ data }) => onState(JSON.parse(data));
    socket.onclose = () => {
      onState(null);
      setTimeout(connect, RETRY_MS);
    };
  }
  connect();
  return (message) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
    else if (waiting.length < MOST_WAITING) waiting.push(JSON.stringify(message));
  };
}
