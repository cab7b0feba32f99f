// @ts-check
// MQTT.js as a client of a broker on loopback. Its arguments are those of paho_client.py.

const mqtt = require("mqtt");

/**
 * @param {mqtt.MqttClient} client
 * @param {string} topic
 * @returns {Promise<void>}
 */
async function publish(client, topic) {
  const properties = { userProperties: { unit: "kW" } }; // Left out before 5.0.
  for (const qos of /** @type {const} */ ([0, 1, 2])) {
    await client.publishAsync(topic, `café${qos}`, { qos, properties });
  }
}

/**
 * @param {mqtt.MqttClient} client
 * @param {number} count
 * @returns {Promise<void>}
 */
function subscribe(client, count) {
  return new Promise((resolve) => {
    client.on("message", (topic, payload, packet) => {
      const pairs = Object.entries(packet.properties?.userProperties ?? {});
      console.log(topic, `${packet.qos}`, `${payload}`, ...pairs.map((pair) => pair.join(":")));
      if (--count === 0) resolve();
    });
    client.subscribe("#", { qos: 2 });
  });
}

/**
 * @param {string[]} args
 * @returns {Promise<void>}
 */
async function main([port, level, role, argument]) {
  const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${port}`, {
    clientId: `mqttjs-${level}-${role}`,
    protocolId: level === "3" ? "MQIsdp" : "MQTT",
    protocolVersion: /** @type {3 | 4 | 5} */ (Number(level)),
    reconnectPeriod: 0,
  });
  await (role === "pub" ? publish(client, argument) : subscribe(client, Number(argument)));
  await client.endAsync();
}

main(process.argv.slice(2));
