// One file, since the tests share one cluster and some of them break it for a while.
import { afterAll, beforeAll, describe } from 'vitest';
import { testAdapter } from './adapter.js';
import { Cluster } from './cluster.js';

let cluster;
let databases = 0;
const newUrl = () => `${cluster.url}/test${++databases}`;

beforeAll(async () => {
  cluster = await Cluster.start();
});
afterAll(() => cluster?.stop());

describe('the adapter', () => testAdapter(() => cluster, newUrl));
