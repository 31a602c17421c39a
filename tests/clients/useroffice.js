import { EventEmitter, on } from "node:events";
import { URL } from "node:url";
import { option, serve, url } from "./remote.js";

const { RabbitMQMessageBroker } = await import(`duo-${option}`);
const { hostname, port, username, password, pathname } = new URL(url);
const broker = new RabbitMQMessageBroker();
await broker.setup({ hostname, port, username, password, vhost: pathname.slice(1) });

const arrivals = new EventEmitter();
const inboxes = {};
const keep = (place) => {
  inboxes[place] = on(arrivals, place);
  return async (type, body, { timestamp }) => arrivals.emit(place, { type, body, timestamp });
};
// The library only logs its failures, so a round trip shows whether its channel is still open.
const stillOpen = () => broker.channel.checkExchange("amq.fanout");

await serve({
  async listen(queue) {
    await (queue === "broadcast" ? broker.listenOnBroadcast(keep(queue)) : broker.listenOn(queue, keep(queue)));
    await stillOpen();
  },
  async send(queue, type, body) {
    const text = JSON.stringify(body);
    await (queue === "broadcast" ? broker.sendBroadcast(type, text) : broker.sendMessage(queue, type, text));
    await stillOpen();
  },
  next: async (place) => (await inboxes[place].next()).value[0],
});
