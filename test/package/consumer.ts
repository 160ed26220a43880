// Uses the published declarations as a strict TypeScript project would. It is compiled, but never run.
import { createServer } from 'node:http';
import { type Bucket, openStore, type Store, TallyqlError } from 'tallyql';

interface Call {
  at: Date;
  customer: string;
}

const store: Store = await openStore({ data: process.env.DATA, maxEvents: 10 });
const calls: Call[] = [{ at: new Date(), customer: 'acme' }];
export const accepted: number = (await store.ingest(calls, { key: 'a' })).accepted;
export const total: number = await store.count({ customer: 'acme', timestampFrom: new Date() });
export const days: Bucket[] = await store.series({ granularity: 'DAY' }, { dataset: 'Call' });
export const version: string = (await store.query<{ dataset: { version: string } }>('')).dataset.version;
export const codeOf = (error: unknown): string => (error instanceof TallyqlError ? error.code : '');
for await (const { total } of store.subscribe<{ total: number }>('')) total.toFixed();
createServer(await store.createHandler({ jwtSecret: process.env.SECRET }));

// @ts-expect-error There is no such option.
await openStore({ dataDir: '.' });
// @ts-expect-error There is no such granularity.
await store.series({ granularity: 'DAILY' });
