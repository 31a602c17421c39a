// Publishes with properties that careless or foreign clients write.
import { Buffer } from "node:buffer";
import amqp from "amqplib";
import { serve, url } from "./remote.js";

const connection = await amqp.connect(url);
const channel = await connection.createConfirmChannel();

// amqplib writes only UTF-8, so this marker is swapped for as many Latin-1 letters on the socket.
const LATIN1 = "<latin1>";
const socket = connection.connection.stream;
const write = socket.write.bind(socket);
socket.write = (bytes, ...rest) => write(Buffer.from(bytes.toString("latin1").replaceAll(LATIN1, "é".repeat(LATIN1.length)), "latin1"), ...rest);

const kinds = {
  nul: ["a\0b", { type: "c\0d", headers: { "e\0f": "g\0h" } }],
  binary: ["", { headers: { bytes: Buffer.from([0, 255]), text: LATIN1 } }],
  latin1Property: ["", { correlationId: LATIN1 }],
  latin1Header: ["", { headers: { [LATIN1]: 1 } }],
  latin1Key: [LATIN1, {}],
  deep: ["", { headers: Array.from({ length: 1000 }).reduce((inner) => ({ inner }), {}) }],
};

await serve({
  async publish(exchange, kind, body) {
    const [routingKey, options] = kinds[kind];
    channel.publish(exchange, routingKey, Buffer.from(body), { ...options, appId: "kept" });
    await channel.waitForConfirms();
  },
});
