// Connects to MongoDB, and creates and shards the collection of a new store.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Collection, MongoClient, MongoServerError } from 'mongodb';
import { badInput, TallyError } from '../../util/errors.js';
import { type Item, idOf, OUTCOME_TTL_SECONDS } from './items.js';
import { APP_NAME } from './stalled-transactions.js';

const COLLECTION = 'entries';
const DATABASE_DEFAULT = 'tallyql';
/** The id of the document that setup writes last, so that an interrupted setup is run again. */
const READY_ID = '~ready';
const SET_UP_ATTEMPTS = 20;
/** Error codes seen when another process is setting up the same collection, such as a conflict or a busy lock. */
const BUSY_CODES = new Set([117, 46, 13388, 249]);
const UNAUTHORIZED_CODE = 13;

export interface MongoLocation {
  readonly url: string;
  /** Fail if there is no store, so that a mistyped database name does not look like an empty store. */
  readonly mustExist?: boolean;
  /** The key below which the fraction `share` of the stored bytes is expected to lie. */
  keyAt(share: number): Buffer;
}

export interface Cluster {
  readonly client: MongoClient;
  readonly items: Collection<Item>;
  explain(error: unknown, action: string): TallyError;
}

/** Redacts the URL and any secrets in it, because some of the driver's messages quote parts of the URL. */
function withoutSecrets(message: string, url: string): string {
  const credentials = /^[^/]*\/\/(.*)@/s.exec(url)?.[1].split(/[:@/]/) ?? [];
  const options = [...url.matchAll(/(?:password|secret|token|properties)[^=&]*=([^&]+)/gi)].map(([, value]) => value);
  return [url, ...credentials, ...options]
    .filter((secret) => secret !== '')
    .reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/** Shards the collection and pre-splits it across all shards, because the balancer ignores small collections. */
async function shard(client: MongoClient, namespace: string, { keyAt }: MongoLocation): Promise<void> {
  const admin = client.db('admin');
  await admin.command({ shardCollection: namespace, key: { _id: 1 } });
  const { shards } = await admin.command({ listShards: 1 });
  const databases = client.db('config').collection<{ _id: string; primary: string }>('databases');
  const database = await databases.findOne({ _id: namespace.slice(0, namespace.indexOf('.')) });
  // The last range holds all records other than blocks. It stays on the primary shard, so most commits touch one shard.
  const others = (shards as { _id: string }[]).filter(({ _id }) => _id !== database?.primary);
  for (const [index, { _id: toShard }] of others.entries()) {
    const [min, max] = [index, index + 1].map((edge) => ({ _id: idOf(keyAt(edge / shards.length)) }));
    if (min._id !== max._id) await admin.command({ moveRange: namespace, min, max, toShard });
  }
}

async function setUp(client: MongoClient, items: Collection<Item>, location: MongoLocation): Promise<void> {
  const { msg, setName } = await client.db('admin').command({ hello: 1 });
  const isRouter = msg === 'isdbgrid';
  if (!isRouter && !setName)
    throw badInput('--store names a lone MongoDB server, which has no transactions. Name a replica set or a router.');
  for (let attempt = 1; !(await items.findOne({ _id: READY_ID })); attempt++) {
    if (location.mustExist)
      throw badInput(
        `There is no store in the database ${items.dbName}. Check --store, or make one with tallyql load.`,
      );
    try {
      if (isRouter) await shard(client, items.namespace, location);
      await items.createIndex({ settledAt: 1 }, { sparse: true, expireAfterSeconds: OUTCOME_TTL_SECONDS });
      await items.replaceOne({ _id: READY_ID }, {}, { upsert: true });
    } catch (error) {
      const isBusy = error instanceof MongoServerError && BUSY_CODES.has(error.code as number);
      if (!isBusy || attempt === SET_UP_ATTEMPTS) throw error;
      await sleep(attempt * 100);
    }
  }
}

export async function connect(location: MongoLocation): Promise<Cluster> {
  const explain = (error: unknown, action: string): TallyError => {
    if (error instanceof TallyError) return error;
    const message = withoutSecrets((error as Error).message, location.url);
    // MongoDB's own authorization error quotes the whole command and does not say which role is needed.
    const reason =
      error instanceof MongoServerError && error.code === UNAUTHORIZED_CODE
        ? 'MongoDB does not allow it. Name a user in --store that has the role readWrite, and for a new store clusterManager.'
        : `${message}. Check --store and the MongoDB cluster.`;
    return new TallyError('UNAVAILABLE', `Cannot ${action}: ${reason}`, { cause: new Error(message) });
  };
  let client: MongoClient | undefined;
  try {
    // These override options in the URL, because weaker settings would break the store's guarantees.
    client = new MongoClient(location.url, {
      appName: APP_NAME,
      readPreference: 'primary',
      readConcern: { level: 'majority' },
      writeConcern: { w: 'majority', journal: true },
      promoteBuffers: true,
    });
    await client.connect();
    const isNamed = /^[^/]*\/\/[^/]*\/[^?]/.test(location.url);
    const items = client.db(isNamed ? undefined : DATABASE_DEFAULT).collection<Item>(COLLECTION);
    await setUp(client, items, location);
    return { client, items, explain };
  } catch (error) {
    await client?.close();
    throw explain(error, 'open the store');
  }
}
