// Loading the usage log into a sharded MongoDB, against loading it into a folder.
import { Cluster } from '../../../test/cluster/cluster.js';
import { figure, inScratchFolder } from '../../measuring.js';
import { atMost } from '../../targets.js';
import { comparedSizes, loadUsage } from '../../usage/stores.js';

export async function measure(run) {
  const [size] = comparedSizes(run);
  const loadMs = async (settings) =>
    (await inScratchFolder((folder) => loadUsage('tallyql', size, folder, settings))).loadMs;
  // Before the cluster starts, whose idle members would slow this load and flatter the ratio.
  const embeddedMs = await loadMs({});
  const cluster = await Cluster.start();
  try {
    return { size, embeddedMs, mongoMs: await loadMs({ store: `${cluster.url}/bench` }) };
  } finally {
    await cluster.stop();
  }
}

export function targets({ size, embeddedMs, mongoMs }) {
  return [atMost('usage-mongodb', `Load of ${size} into MongoDB, over the embedded time`, mongoMs / embeddedMs, 2.5)];
}

export function report({ size, embeddedMs, mongoMs }) {
  return `### Loading into MongoDB

${size} events took ${figure(mongoMs / 1000)} s to load into [the cluster](#on-mongodb), and ${figure(embeddedMs / 1000)} s into a folder.`;
}
