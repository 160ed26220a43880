// Reads a store's state when it is opened.
import type { Dataset } from '../model/dataset.js';
import { corrupted, TallyError } from '../model/errors.js';
import { decodeKey, encodeKey, prefixRange } from '../model/key-codec.js';
import { layoutOf } from '../model/rows.js';
import type { Store } from '../store/store.js';
import { appendToHead, decodeLogRecord, LiveBatch } from './head.js';
import { KEYS } from './keys.js';
import { type Holdings, type Manifest, type Root, rootOf } from './manifest.js';
import { decodeRecord, encodeRecord } from './records.js';
import { decodeRun, type Run } from './run.js';
import { RunList } from './run-list.js';

export const FORMAT_VERSION = 1;

/** Marks a new store with our format, and refuses any store in another. */
export async function checkFormat(store: Store): Promise<void> {
  const key = encodeKey(KEYS.format);
  const [stored] = await store.getMany([key]);
  if (!stored) {
    for await (const _entry of store.scan({ start: Buffer.of(0), end: Buffer.of(0xff) })) {
      throw new TallyError(
        'UNAVAILABLE',
        'The store has data but no tallyql format version. Choose another --data folder.',
      );
    }
    const root = encodeRecord(rootOf({ version: 0, datasets: new Map() }));
    const put = [[key, Buffer.from(String(FORMAT_VERSION))] as const, [encodeKey(KEYS.root), root] as const];
    await store.commit({ expect: [[key, undefined]], put });
    return;
  }
  const format = Number(stored.toString());
  if (format > FORMAT_VERSION) {
    throw new TallyError(
      'UNAVAILABLE',
      `The store has format ${format}, and this tallyql reads formats up to ${FORMAT_VERSION}. Upgrade tallyql.`,
    );
  }
  if (format !== FORMAT_VERSION) throw corrupted('its format version is unreadable');
}

async function readHoldings(store: Store, dataset: Dataset): Promise<Holdings> {
  const runs: Run[] = [];
  for await (const [, record] of store.scan(prefixRange([...KEYS.runs, dataset.name]))) runs.push(decodeRun(record));
  const layout = layoutOf(dataset);
  let head: LiveBatch[] = [];
  for await (const [key, record] of store.scan(prefixRange([...KEYS.log, dataset.name]))) {
    const version = decodeKey(key).at(-1) as number;
    head = appendToHead(head, new LiveBatch(decodeLogRecord(record, version), layout, [version], record.length));
  }
  return { runs: new RunList(runs), head };
}

/** The root record, as stored and as read. */
export async function readRoot(store: Store): Promise<{ bytes: Buffer; root: Root }> {
  const [bytes] = await store.getMany([encodeKey(KEYS.root)]);
  if (!bytes) throw corrupted('its root record is missing');
  return { bytes, root: decodeRecord(bytes, 'the root record') };
}

export async function readManifest(store: Store, root: Root, datasets: readonly Dataset[]): Promise<Manifest> {
  const holdings = new Map<string, Holdings>();
  for (const dataset of datasets) holdings.set(dataset.name, await readHoldings(store, dataset));
  const manifest = { version: root.version, datasets: holdings };
  if (JSON.stringify(rootOf(manifest)) !== JSON.stringify(root)) {
    throw corrupted('records of the manifest or the log are missing');
  }
  return manifest;
}
