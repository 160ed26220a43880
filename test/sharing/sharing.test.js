// The protocol between processes, without MongoDB. `npm run test:cluster` runs the same tests on it.
import { testDefinitions } from './definitions.js';
import { testHistory } from './history.js';
import { testIds } from './ids.js';
import { testMigration } from './migration.js';
import { testQuotas } from './quotas.js';
import { testSharing } from './suite.js';
import { newLocalStore } from './support.js';
import { testTombstones } from './tombstones.js';

testSharing(newLocalStore, { leaseMs: 500 });
testIds(newLocalStore);
testTombstones(newLocalStore);
testHistory(newLocalStore);
testQuotas(newLocalStore);
testDefinitions(newLocalStore, { histories: 2, steps: 32 });
testMigration(newLocalStore, { killStride: 7 });
