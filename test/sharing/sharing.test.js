// The protocol between processes, without MongoDB. `npm run test:cluster` runs the same tests on it.
import { testSharing } from './suite.js';
import { newLocalStore } from './support.js';

testSharing(newLocalStore, { leaseMs: 500 });
