// Connects to MongoDB, and lays out the collection of a new store.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Collection, MongoClient, MongoServerError } from 'mongodb';
import { badInput, TallyError } from '../../util/errors.js';
import { type Item, idOf, VERDICT_LIFE_SECONDS } from './items.js';
import { APP_NAME } from './stalled-transactions.js';

const COLLECTION = 'entries';
const DATABASE_DEFAULT = 'tallyql';
/** Written last, so that a set-up that was cut off is done again. */
const READY_ID = '~ready';
const SET_UP_ATTEMPTS = 20;
/** Another process is setting the same collection up: a conflicting operation, a busy lock, a chunk that has moved. */
const BUSY_CODES = new Set([117, 46, 13388, 249]);
const UNAUTHORIZED_CODE = 13;

export interface MongoLocation {
  readonly url: string;
  /** A mistyped name must not answer as an empty store. */
  readonly mustExist?: boolean;
  /** The key below which that share of the bytes is expected to lie. */
  keyAt(share: number): Buffer;
}

export interface Cluster {
  readonly client: MongoClient;
  readonly items: Collection<Item>;
  explain(error: unknown, action: string): TallyError;
}

/** The driver quotes parts of the address in some messages, so every part that may be secret is blanked. */
function withoutSecrets(message: string, url: string): string {
  const credentials = /^[^/]*\/\/(.*)@/s.exec(url)?.[1].split(/[:@/]/) ?? [];
  const options = [...url.matchAll(/(?:password|secret|token|properties)[^=&]*=([^&]+)/gi)].map(([, value]) => value);
  return [url, ...credentials, ...options]
    .filter((secret) => secret !== '')
    .reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/** The balancer leaves small collections alone, so each shard is given its share of the empty key range at once. */
async function shard(client: MongoClient, namespace: string, { keyAt }: MongoLocation): Promise<void> {
  const admin = client.db('admin');
  await admin.command({ shardCollection: namespace, key: { _id: 1 } });
  const { shards } = await admin.command({ listShards: 1 });
  const databases = client.db('config').collection<{ _id: string; primary: string }>('databases');
  const database = await databases.findOne({ _id: namespace.slice(0, namespace.indexOf('.')) });
  // The last range, with every record but blocks, stays where it is. Most commits then touch one shard.
  const others = (shards as { _id: string }[]).filter(({ _id }) => _id !== database?.primary);
  for (const [index, { _id: toShard }] of others.entries()) {
    const [min, max] = [index, index + 1].map((edge) => ({ _id: idOf(keyAt(edge / shards.length)) }));
    if (min._id !== max._id) await admin.command({ moveRange: namespace, min, max, toShard });
  }
}

async function setUp(client: MongoClient, items: Collection<Item>, place: MongoLocation): Promise<void> {
  const { msg, setName } = await client.db('admin').command({ hello: 1 });
  const isRouter = msg === 'isdbgrid';
  if (!isRouter && !setName)
    throw badInput('--store names a lone MongoDB server, which has no transactions. Name a replica set or a router.');
  for (let attempt = 1; !(await items.findOne({ _id: READY_ID })); attempt++) {
    if (place.mustExist)
      throw badInput(
        `There is no store in the database ${items.dbName}. Check --store, or make one with tallyql load.`,
      );
    try {
      if (isRouter) await shard(client, items.namespace, place);
      await items.createIndex({ settledAt: 1 }, { sparse: true, expireAfterSeconds: VERDICT_LIFE_SECONDS });
      await items.replaceOne({ _id: READY_ID }, {}, { upsert: true });
    } catch (error) {
      const isBusy = error instanceof MongoServerError && BUSY_CODES.has(error.code as number);
      if (!isBusy || attempt === SET_UP_ATTEMPTS) throw error;
      await sleep(attempt * 100);
    }
  }
}

export async function connect(place: MongoLocation): Promise<Cluster> {
  const explain = (error: unknown, action: string): TallyError => {
    if (error instanceof TallyError) return error;
    const message = withoutSecrets((error as Error).message, place.url);
    // MongoDB's own words for this quote the whole command, and name no role.
    const reason =
      error instanceof MongoServerError && error.code === UNAUTHORIZED_CODE
        ? 'MongoDB does not allow it. Name a user in --store that has the role readWrite, and for a new store clusterManager.'
        : `${message}. Check --store and the MongoDB cluster.`;
    return new TallyError('UNAVAILABLE', `Cannot ${action}: ${reason}`, { cause: new Error(message) });
  };
  let client: MongoClient | undefined;
  try {
    // These win over the address, since weaker ones would break the guarantees.
    client = new MongoClient(place.url, {
      appName: APP_NAME,
      readPreference: 'primary',
      readConcern: { level: 'majority' },
      writeConcern: { w: 'majority', journal: true },
      promoteBuffers: true,
    });
    await client.connect();
    const isNamed = /^[^/]*\/\/[^/]*\/[^?]/.test(place.url);
    const items = client.db(isNamed ? undefined : DATABASE_DEFAULT).collection<Item>(COLLECTION);
    await setUp(client, items, place);
    return { client, items, explain };
  } catch (error) {
    await client?.close();
    throw explain(error, 'open the store');
  }
}
