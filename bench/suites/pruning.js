// What a count costs when the same events are cut into many more partitions. It is part of the partitions suite.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { datasetNamed } from '../datasets.js';
import { seededRandom, USERS } from '../generator.js';
import { elapsedMs, inScratchFolder, mean, median } from '../measuring.js';
import { openLibrary } from '../sides/library.js';

const PARTITIONS = { few: 16, many: 2048 };
/** With no index that spans partitions, every count has to prune. */
const DEFINITION = 'type Event @dataset @index(on: ["userId"]) { timestamp: Timestamp! userId: Int serviceId: Int }';
const COUNT = 'query($where: EventFilter) { getCount(where: $where) { total } }';
const PLAN = 'query($where: EventFilter) { getCount(where: $where) { plan { segmentsTotal segmentsMatched } } }';

function drawFilters(count) {
  const random = seededRandom(3);
  const key = () => 1 + Math.floor(USERS * random());
  const range = (first) => ({ gte: first, lt: first + 200 });
  const draws = [
    () => ({ userId: { eq: key() } }),
    () => ({ userId: range(key()), serviceId: { eq: 3 } }),
    () => ({ userId: { in: [key(), key(), key()] } }),
    () => ({ or: [{ userId: range(key()) }, { userId: { eq: key() } }] }),
  ];
  return Array.from({ length: count }, (_, index) => draws[index % draws.length]());
}

async function loadInto(folder, partitions, quick) {
  const side = await openLibrary({ ...datasetNamed(quick ? '0.1M-plain' : '1M-plain'), sdl: DEFINITION }, folder, {});
  const bounds = Array.from({ length: partitions - 1 }, (_, index) => Math.floor(((index + 1) * USERS) / partitions));
  await side.load({ partitionOn: ['userId'], timeChunk: 'ALL', bounds });
  return side;
}

export function measurePruning(quick) {
  return inScratchFolder(async (root) => {
    const sides = [];
    for (const [name, partitions] of Object.entries(PARTITIONS))
      sides.push({ name, timesMs: [], plans: [], ...(await loadInto(join(root, name), partitions, quick)) });
    const filters = drawFilters(quick ? 100 : 2000);
    for (const where of filters) {
      const answers = [];
      for (const { store, plans } of sides) {
        answers.push(await store.query(COUNT, { where }));
        plans.push((await store.query(PLAN, { where })).getCount.plan);
      }
      assert.deepEqual(answers[1], answers[0]);
    }
    for (const where of filters)
      for (const { store, timesMs } of sides) timesMs.push(await elapsedMs(() => store.query(COUNT, { where })));
    for (const side of sides) await side.close();
    const summarise = ({ timesMs, plans }) => ({
      partitions: plans[0].segmentsTotal,
      matched: mean(plans.map(({ segmentsMatched }) => segmentsMatched)),
      ms: median(timesMs),
    });
    return Object.fromEntries(sides.map((side) => [side.name, summarise(side)]));
  });
}
