// A tenant's whole life through Outpost's official SDK, which checks every answer against its own
// schemas. The receiver must fail the first request and accept the rest. Prints the webhook's
// secret and the ids of the events, for the caller to compare with what was received.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { Outpost } = require("@hookdeck/outpost-sdk");

const { serverURL, apiKey, tenantId, url } = JSON.parse(process.argv[2]);
const outpost = new Outpost({ serverURL, apiKey });
const ids = (models) => models.map((model) => model.id);

async function waitForAttempts(count) {
  for (;;) {
    const include = ["event.data", "response_data", "destination"];
    const { models } = await outpost.attempts.list({ tenantId, dir: "asc", include });
    if (models.length >= count) return models;
    await sleep(20);
  }
}

async function readCatalog() {
  assert.equal((await outpost.health.check()).status, "healthy");
  assert.deepEqual(await outpost.topics.list(), ["user.created", "user.deleted"]);
  const types = await outpost.schemas.listDestinationTypes();
  assert.deepEqual([types.length, types[0].type], [11, "webhook"]);
  assert.equal((await outpost.schemas.getDestinationType("webhook")).configFields[0].key, "url");
}

async function createTenant() {
  assert.equal((await outpost.tenants.upsert(tenantId, { metadata: { plan: "pro" } })).id, tenantId);
  assert.deepEqual((await outpost.tenants.get(tenantId)).metadata, { plan: "pro" });
  assert.deepEqual(ids((await outpost.tenants.list({})).models), [tenantId]);
  assert.match((await outpost.tenants.getPortalUrl(tenantId, "dark")).redirectUrl, /theme=dark/);
}

async function createDestination() {
  const { destinations } = outpost;
  const body = { type: "webhook", topics: "*", config: { url } };
  const { id, credentials } = await destinations.create(tenantId, body);
  assert.ok((await destinations.disable(tenantId, id)).disabledAt);
  assert.equal((await destinations.enable(tenantId, id)).disabledAt, null);
  await destinations.update(tenantId, id, {
    type: "webhook",
    topics: ["user.created"],
    credentials: { rotateSecret: true },
  });
  const destination = await destinations.get(tenantId, id);
  assert.deepEqual(destination.topics, ["user.created"]);
  assert.equal(destination.credentials.previousSecret, credentials.secret);
  assert.deepEqual(ids(await destinations.list(tenantId, "webhook", ["user.created"])), [id]);
  return destination;
}

async function publishAndRetry(destinationId) {
  const event = { tenantId, topic: "user.created", eligibleForRetry: false, data: { n: 1 } };
  const first = await outpost.publish({ ...event, metadata: { source: "sdk" } });
  assert.deepEqual(first.destinationIds, [destinationId]);
  assert.equal((await outpost.publish({ ...event, id: first.id })).duplicate, true);

  const [failed] = await waitForAttempts(1);
  assert.deepEqual([failed.status, failed.code, failed.event.data], ["failed", "500", { n: 1 }]);
  assert.equal((await outpost.retry({ eventId: first.id, destinationId })).success, true);
  const [, retried] = await waitForAttempts(2);
  assert.deepEqual([retried.status, retried.manual, retried.attemptNumber], ["success", true, 2]);

  const second = await outpost.publish(event);
  await waitForAttempts(3);
  return [first.id, second.id];
}

async function readLogAsTenant(destinationId, [first, second]) {
  const { token } = await outpost.tenants.getToken(tenantId);
  const { events, attempts, destinations } = new Outpost({ serverURL, apiKey: token });
  const page = await events.list({ limit: 1, time: { gte: new Date(0) } });
  const nextPage = await events.list({ limit: 1, next: page.pagination.next });
  assert.deepEqual(ids([...page.models, ...nextPage.models]), [second, first]);
  assert.deepEqual((await events.get(first)).metadata, { source: "sdk" });

  const failures = await destinations.listAttempts({ tenantId, destinationId, status: "failed" });
  const [attemptId] = ids(failures.models);
  assert.equal((await attempts.get(attemptId)).eventId, first);
  assert.equal((await destinations.getAttempt(tenantId, destinationId, attemptId)).code, "500");
}

async function readMetrics() {
  const hour = 3_600_000;
  const time = { start: new Date(Date.now() - hour), end: new Date(Date.now() + hour) };
  const events = await outpost.metrics.getEventMetrics({ time, measures: ["count"] });
  assert.equal(events.data[0].metrics.count, 2);
  const query = { time, measures: ["failed_count"], dimensions: "topic", filtersTenantId: tenantId };
  const [row] = (await outpost.metrics.getAttemptMetrics(query)).data;
  assert.deepEqual([row.dimensions.topic, row.metrics.failed_count], ["user.created", 1]);
}

async function deleteEverything(destinationId) {
  assert.equal((await outpost.destinations.delete(tenantId, destinationId)).success, true);
  await assert.rejects(outpost.destinations.get(tenantId, destinationId), { statusCode: 404 });
  assert.equal((await outpost.tenants.delete(tenantId)).success, true);
  await assert.rejects(outpost.tenants.get(tenantId), { statusCode: 404 });
}

async function main() {
  await readCatalog();
  await createTenant();
  const { id, credentials } = await createDestination();
  const eventIds = await publishAndRetry(id);
  await readLogAsTenant(id, eventIds);
  await readMetrics();
  await deleteEverything(id);
  const secrets = [credentials.secret, credentials.previousSecret];
  console.log(JSON.stringify({ secrets, eventIds }));
}

main();
