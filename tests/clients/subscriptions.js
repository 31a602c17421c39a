import { createClient } from "graphql-ws";
import WebSocket from "ws";
import { serve } from "./remote.js";

const streams = {};
const sockets = {};

await serve({
  async subscribe(name, url, token, query) {
    const client = createClient({
      url: `${url.replace("http", "ws")}/graphql`,
      webSocketImpl: WebSocket,
      connectionParams: { Authorization: `Bearer ${token}` },
      retryAttempts: 0,
      on: { connected: (socket) => (sockets[name] = socket) },
    });
    streams[name] = client.iterate({ query });
  },
  next: (name) => streams[name].next().then(({ value }) => value, (ending) => ({ closed: ending.code ?? ending })),
  pause: async (name) => sockets[name].pause(),
  resume: async (name) => sockets[name].resume(),
});
