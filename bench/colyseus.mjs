// Colyseus's own RelayRoom with its default settings, on loopback.
import { RelayRoom, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("relay", RelayRoom);
await server.listen(Number(process.argv.at(-1)), "127.0.0.1");

// Its parent holds the other end of the pipe, so it cannot be left behind.
process.stdin.on("end", () => process.exit()).resume();
